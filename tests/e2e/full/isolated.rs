//! A hardened site with no gateway, nameserver or time source, reached only through a bastion.
//! Its offline folder is made by hand.

use anyhow::{Result, ensure};
use kubewright_lab::{ADMIN, JUMP_ADDRESS, Node, Options, harness::Scenario, wait_until};

use crate::{
    build, check_plan_is_empty, cluster,
    kubectl::{PATIENCE, kubectl},
    scenario,
};

const MASTER: Node = Node::Master(1);
const WORKER: Node = Node::Worker(1);

/// Debian starts chrony only where it may set the clock. With `-x` it follows and serves time without doing so.
const CHRONY_IN_A_CONTAINER: &str = "[Unit]\nConditionCapability=\n[Service]\nExecStart=\nExecStart=!/usr/sbin/chronyd -x $DAEMON_OPTS\n";

#[test]
#[ignore = "needs the lab"]
fn behind_a_bastion_with_no_gateway_or_nameserver() -> Result<()> {
    let options = Options { masters: 1, gateway: false, nameserver: false, ..Options::default() };
    scenario(options, |lab| {
        lab.use_hand_made_folder()?;
        lab.add(Node::Bastion)?;
        lab.nodes().into_iter().try_for_each(|node| harden(lab, node))?;
        let mut file = lab.cluster_file();
        file.vip = true;
        file.ssh = vec![
            format!("user: {}", ADMIN.name),
            format!("password: {{ env: {} }}", ADMIN.variable),
            format!("proxyJump: root@{}", Node::Bastion.address()),
        ];
        lab.save(&file)?;
        build(lab)?;

        lab.stage("kubeconfig explains the tunnel");
        let advice = lab.try_kubewright(&["kubeconfig"])?.stderr;
        let tunnel = "ssh -N -L 16443:192.0.2.58:16443 -J root@192.0.2.2 admin@192.0.2.11";
        ensure!(advice.replace('\'', "").contains(tunnel), "it said: {advice}");

        lab.stage("CoreDNS forwards nowhere");
        let corefile =
            kubectl(lab, "-n kube-system get configmap coredns -o 'jsonpath={.data.Corefile}'")?;
        ensure!(!corefile.contains("forward"), "the Corefile is:\n{corefile}");

        lab.stage("the worker takes its time from the control plane");
        wait_until("chrony has chosen it", PATIENCE, || {
            let sources = WORKER.sh("chronyc -n sources")?;
            ensure!(
                sources.contains(&format!("^* {} ", MASTER.address())),
                "its sources are:\n{sources}"
            );
            Ok(())
        })?;

        lab.stage("the VIP and the service route return after networking restarts");
        lab.nodes().into_iter().try_for_each(|node| lab.restart_network(node))?;
        cluster::wait_until_healthy(lab)?;
        for node in lab.nodes() {
            wait_until("services have a route", PATIENCE, || node.sh("ip route get 10.96.0.1"))?;
        }
        check_plan_is_empty(lab)
    })
}

fn harden(lab: &Scenario, node: Node) -> Result<()> {
    lab.block_from_jump(node)?;
    node.write("/etc/sudoers.d/hardening", "Defaults requiretty\nDefaults umask=0077\n")?;
    node.write(
        "/etc/ssh/sshd_config.d/hardening.conf",
        "MaxSessions 2\nAllowTcpForwarding no\nPermitRootLogin no\n",
    )?;
    node.write("/etc/systemd/system/chrony.service.d/container.conf", CHRONY_IN_A_CONTAINER)?;
    // What the installer leaves on a machine that will never see a mirror.
    let sources = format!(
        "deb cdrom:[Debian GNU/Linux 12 DVD Binary-1]/ bookworm main\ndeb http://{JUMP_ADDRESS}/debian bookworm main\n"
    );
    node.write("/etc/apt/sources.list", &sources)?;
    node.sh("chmod 440 /etc/sudoers.d/hardening
         echo 'session optional pam_umask.so umask=077' >>/etc/pam.d/sshd
         systemctl restart ssh")
        .map(drop)
}
