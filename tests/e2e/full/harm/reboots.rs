//! Three control planes that are rebooted, lose power, and are taken out carelessly.

use anyhow::{Result, ensure};
use kubewright_lab::{Node::Master, Options, faults::Fault, harness::Scenario, wait_until};

use super::{kept, on_jump, refuses};
use crate::{
    cluster::wait_until_healthy,
    expect,
    full::lifecycle::{check_is_clean, etcd_members},
    kubectl::PATIENCE,
    on_built_cluster, vip,
};

#[test]
#[ignore = "needs the lab"]
fn the_vip_outlives_reboots_and_no_key_outlives_a_removal() -> Result<()> {
    on_built_cluster(Options::default(), |lab| {
        vip::fetch_kubeconfig(lab)?;
        for node in [lab.masters(), lab.masters()].concat() {
            lab.stage(&format!("{node} is rebooted"));
            lab.kill(node)?;
            wait_until("the VIP takes a write", PATIENCE, || vip::write(lab, 3.0))?;
            lab.start(node)?;
            wait_until("status is content", PATIENCE, || lab.kubewright(&["status"]))?;
            vip::write(lab, 30.0)?;
        }
        lab.stage("every node loses power at once");
        lab.nodes().into_iter().try_for_each(|node| lab.kill(node))?;
        lab.nodes().into_iter().try_for_each(|node| lab.start(node))?;
        wait_until("the VIP takes a write", PATIENCE, || vip::write(lab, 3.0))?;
        wait_until_healthy(lab)?;
        lab.masters().into_iter().try_for_each(|node| vip::move_to(lab, node))?;
        a_stuck_standby_is_seen_and_repaired(lab)?;
        a_control_plane_is_missed(lab)?;
        a_control_plane_leaves(lab)
    })
}

fn a_stuck_standby_is_seen_and_repaired(lab: &Scenario) -> Result<()> {
    lab.stage("status and doctor see a keepalived that is stuck in FAULT, and apply repairs it");
    Fault::named("keepalived-in-fault")?.plant_on(Master(1))?;
    expect(lab, &["status"], 3, "master1 could not take the VIP")?;
    expect(lab, &["doctor"], 3, "[keepalived-in-fault]")?;
    lab.kubewright(&["apply", "--yes"])?;
    vip::move_to(lab, Master(1))
}

fn a_control_plane_is_missed(lab: &Scenario) -> Result<()> {
    lab.stage("a live control plane is left out of the file");
    let mut file = lab.cluster_file();
    file.nodes.retain(|node| *node != Master(3));
    lab.save(&file)?;
    let commands =
        ["apply", "upgrade", "certs renew", "reset --all", "reset worker1", "node remove master2"];
    refuses(lab, &commands, "kubewright node remove master3")?;
    lab.save(&lab.cluster_file())?;

    lab.stage("with one down, nothing costs the quorum, and it is not taken for dead");
    lab.kill(Master(3))?;
    refuses(lab, &["certs renew"], "would cost its quorum")?;
    refuses(lab, &["node remove master3", "reset --all"], "--gone")?;
    lab.start(Master(3))?;
    wait_until("status is content", PATIENCE, || lab.kubewright(&["status"]))?;
    refuses(lab, &["node remove master3 --gone"], "it is not gone")
}

fn a_control_plane_leaves(lab: &Scenario) -> Result<()> {
    lab.stage("after a renewal and a removal, the machine has no key, kubeconfig or etcd data");
    lab.kubewright(&["certs", "renew", "--yes"])?;
    Master(3).sh("cp /etc/kubernetes/admin.conf /home/admin/cluster.conf
        ls /var/lib/kubewright/backups/*/etc/kubernetes/pki/ca.key")?;
    lab.kubewright(&["node", "remove", "master3", "--yes"])?;
    ensure!(etcd_members(Master(1))? == ["master1", "master2"]);
    check_is_clean(Master(3))?;
    let left = Master(3).try_sh(
        "set +e; grep -rlsE 'PRIVATE KEY|client-key-data' /etc /home /root /tmp /var/lib/kube* /var/lib/etcd /var/tmp |
             grep -v ^/etc/ssh/ssh_host_
         find /var/lib/kubewright /var/lib/etcd -name db -o -name '*.db' -o -name '*.wal'",
    )?;
    ensure!(left.stdout.is_empty(), "master3 still has:\n{}", left.stdout);
    let archive = kept(".", "master3-files")?;
    let listed = on_jump(lab, &format!("tar -tzf {}", archive.display()))?;
    ensure!(
        listed.contains("pki/ca.key") && listed.contains("home/admin/cluster.conf"),
        "{listed}"
    );
    vip::write(lab, 30.0)
}
