use std::path::Path;

use kubewright_config::{Draft, NodeDraft, remove_node};
use kubewright_model::Role;

use crate::{CLUSTER, assert_says, folder};

fn edited(original: &str, edit: impl FnOnce(&mut Draft)) -> String {
    let mut draft = Draft::parse(original).unwrap();
    edit(&mut draft);
    draft.to_text(Some(original)).unwrap()
}

#[test]
fn a_changed_value_is_all_that_changes() {
    assert_eq!(edited(CLUSTER, |_| {}), CLUSTER);
    let text = edited(CLUSTER, |draft| {
        draft.kubernetes.version = "1.34.1".into();
        draft.nodes[0].name = "first".into();
        draft.nodes[3].address = "192.0.2.22".into();
    });
    assert_eq!(
        text,
        CLUSTER.replace("1.33.4", "1.34.1").replace("master1", "first").replace(".21", ".22")
    );
}

#[test]
fn nodes_come_and_go_in_the_style_of_the_list() {
    let text = edited(CLUSTER, |draft| {
        draft.nodes.remove(1);
        draft.nodes.push(NodeDraft::new("worker2", "192.0.2.22", Role::Worker));
    });
    let wanted = CLUSTER
        .replace("  - { name: master2, address: 192.0.2.12, role: control-plane }\n", "")
        .replace(
            "role: worker\n",
            "role: worker\n  - name: worker2\n    address: 192.0.2.22\n    role: worker\n",
        );
    assert_eq!(text, wanted);
}

#[test]
fn a_node_is_removed_by_name() {
    let without = |name| {
        let folder = folder(&[("cluster.yaml", CLUSTER)]);
        let path = folder.path().join("cluster.yaml");
        remove_node(&path, name).map(|()| std::fs::read_to_string(path).unwrap())
    };
    let line = "  - { name: master2, address: 192.0.2.12, role: control-plane }\n";
    assert_eq!(without("master2").unwrap(), CLUSTER.replace(line, ""));
    let text = without("worker1").unwrap();
    assert!(!text.contains("worker1") && text.contains("# Reserved in DHCP.\nvip:"), "{text}");
    assert_says(&[without("absent").unwrap_err()], "no node is called");
}

#[test]
fn the_proxy_and_salt_sections_keep_their_comments() {
    let original = format!(
        "{CLUSTER}proxy:\n  http: http://a.example:3128 # squid\nsalt:\n  # Ours.\n  master:\n    \
         address: a.example # old\n  grains: {{ rack: 4 }} # by hand\n"
    );
    let text = edited(&original, |draft| {
        draft.proxy.http = "http://b.example:3128".into();
        draft.salt.master.address = "b.example".into();
    });
    assert_eq!(text.replace('"', ""), original.replace("a.example", "b.example"));
}

#[test]
fn keeps_line_endings_and_keys_that_it_does_not_know() {
    let original = format!(
        "\u{feff}{CLUSTER}puppet: {{ master: a }}\ntrust:\n  rootLogin: true\n  later: 1\n"
    )
    .replace('\n', "\r\n");
    let text = edited(&original, |draft| {
        draft.trust.root_login = false;
        assert_says(&draft.check(Path::new("")), "puppet: unknown key");
    });
    assert_eq!(text, original.replace("  rootLogin: true\r\n", ""));
}

#[test]
fn a_new_file_has_no_defaults_and_its_json_says_the_same() {
    let mut draft = Draft::parse(CLUSTER).unwrap();
    draft.nodes.drain(1..3);
    draft.nodes[1].ssh.port = "2222".into();
    draft.vip.port = "16443".into();
    draft.network.pod_subnet = "10.244.0.0/16".into();
    draft.network.cni.kind = "routed".into();
    let text = draft.to_text(None).unwrap();
    assert_eq!(
        text,
        r#"apiVersion: kubewright/v1
kind: Cluster
name: lab
kubernetes:
  version: "1.33.4"
ssh:
  user: root
  identityFile: keys/id_ed25519
nodes:
  - { name: master1, address: 192.0.2.11, role: control-plane }
  - { name: worker1, address: 192.0.2.21, role: worker, ssh: { port: 2222 } }
vip:
  address: 192.0.2.58
ntp: [192.0.2.1]
"#
    );
    assert_eq!(Draft::parse(&draft.to_json().to_string()), Draft::parse(&text));
}

#[test]
fn a_default_that_was_written_stays() {
    let original =
        format!("{CLUSTER}network:\n  proxyMode: ipvs # for now\ntrust: {{ rootLogin: false }}\n");
    let text = edited(&original, |draft| draft.network.proxy_mode = "iptables".into());
    assert_eq!(text, original.replace("ipvs", "iptables"));
}

#[test]
fn a_literal_password_gives_way_to_a_credential() {
    let original = CLUSTER.replace("user: root", "password: s3cret");
    assert!(!format!("{:?}", Draft::parse(&original)).contains("s3cret"));
    let text = edited(&original, |draft| draft.ssh.password.env = "PW".into());
    assert_eq!(text, CLUSTER.replace("user: root", "password:\n    env: PW"));
}

#[test]
fn changing_an_anchored_value_leaves_its_aliases_as_they_were() {
    let original =
        "nodes:\n  - name: a\n    ssh: &login\n      user: one\n  - name: b\n    ssh: *login\n";
    let text = edited(original, |draft| draft.nodes[0].ssh.user = "two".into());
    let users: Vec<String> =
        Draft::parse(&text).unwrap().nodes.into_iter().map(|node| node.ssh.user).collect();
    assert_eq!(users, ["two", "one"]);
}

#[test]
fn does_not_write_over_what_it_cannot_read() {
    for original in ["nodes: [", "apiVersion: apps/v1\nkind: Deployment\n", "192.0.2.11 master1\n"]
    {
        assert!(Draft::parse(CLUSTER).unwrap().to_text(Some(original)).is_err(), "{original}");
    }
}
