use futures::future::{join_all, try_join_all};
use kubewright_ssh::SecretKind::{Challenge, Password};
use kubewright_ssh::{Stdin, Target};

use crate::machine::*;
use crate::passwords::{CODES, require_code};
use crate::person::{Person, connector};

fn nodes_behind(chain: Option<&str>, count: usize) -> Vec<Target> {
    let node =
        |n| Target { proxy_jump: chain.map(Into::into), ..target("root", &format!("127.0.1.{n}")) };
    (1..=count).map(node).collect()
}

#[test]
#[ignore = "needs root and sshd"]
fn many_nodes_share_one_login_to_a_bastion_with_its_own_password_and_code() {
    isolated(async {
        sshd(22, "MaxStartups 100");
        sshd(2222, "MaxStartups 1\nPasswordAuthentication no\nKbdInteractiveAuthentication yes");
        set_password("root", "for nodes");
        add_user("guest", "/usr/sbin/nologin", "for the bastion");
        require_code("guest");
        let mut nodes = nodes_behind(Some("guest@127.0.0.2:2222"), 20);
        nodes.iter_mut().for_each(|node| node.password = Some("for nodes".into()));

        let (unanswered, person) = Person::default().sit_down();
        let outcomes = join_all(nodes[..3].iter().map(|node| unanswered.connect(node))).await;
        assert!(
            outcomes.iter().all(|o| o
                .as_ref()
                .unwrap_err()
                .to_string()
                .contains("guest@127.0.0.2"))
        );
        assert!(person.was_asked().iter().all(|kind| *kind == Password));

        let (connector, person) =
            Person::answering(&["for the bastion", CODES[0], CODES[1]]).sit_down();
        let connections =
            try_join_all(nodes.iter().map(|node| connector.connect(node))).await.unwrap();
        assert_runs_as_root(&connections[19]).await;
        assert_eq!((person.was_asked(), logged(2222, "Accepted")), (vec![Password, Challenge], 1));

        sh(
            "kill -9 $(ss -Htnp state established sport = :2222 | grep -o 'pid=[0-9]*' | cut -d= -f2 | sort -n | tail -1)",
        );
        eventually("the nodes are lost too", || connections.iter().all(|c| c.is_closed())).await;
        connector.connect(&nodes[0]).await.unwrap();
        assert_eq!(person.was_asked(), [Password, Challenge, Challenge]);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_chain_is_entered_in_order_and_carries_traffic_both_ways() {
    isolated(async {
        sshd_with_key("");
        sshd(23, "PermitOpen [::1]:24");
        sshd(24, "PermitOpen 127.0.1.1:22");
        let (connector, person) = Person::default().sit_down();
        let node = &nodes_behind(Some("127.0.0.2:23,root@[::1]:24"), 1)[0];
        let connection = connector.connect(node).await.unwrap();
        let checked: Vec<u16> = person.keys.lock().unwrap().iter().map(|key| key.port).collect();
        assert_eq!(checked, [23, 24, 22]);
        let (status, echoed, _) =
            capture(&connection, "cat", Stdin::Bytes(vec![7; 20 << 20])).await;
        assert_eq!((status, echoed.len()), (0, 20 << 20));
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_proxy_command_serves_many_nodes_within_max_startups() {
    isolated(async {
        sshd_with_key("MaxStartups 100");
        sshd(2222, "MaxStartups 10");
        write(
            "config",
            "Host 127.0.1.*\nProxyCommand ssh -F none -i /home/client/.ssh/id_ed25519 -p 2222 \
             -oKexAlgorithms=curve25519-sha256 -oStrictHostKeyChecking=accept-new -W %h:%p 127.0.0.2\n",
        );
        let (connector, nodes) = (connector(), nodes_behind(None, 14));
        let connections =
            try_join_all(nodes.iter().map(|node| connector.connect(node))).await.unwrap();
        assert!(connections[0].login().via_bastion);
        assert_runs_as_root(&connections[0]).await;
        assert_eq!(logged(2222, "MaxStartups"), 0);
        drop(connections);
        eventually("the proxies have ended", || sh("ss -Htn state established").is_empty()).await;
    });
}
