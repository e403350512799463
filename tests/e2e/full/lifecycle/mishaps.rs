//! A small cluster on which things go wrong, reached through su.

use anyhow::{Context, Result, ensure};
use kubewright_lab::{
    Login,
    Node::{Master, Worker},
    Options,
    harness::Scenario,
    paths, send_signal, wait_until,
};

use super::{check_is_clean, cluster_file, etcd_members, expect, workload};
use crate::{
    build, check_plan_is_empty,
    cluster::wait_until_healthy,
    full::cut::backups_once_tidy,
    kubectl::{PATIENCE, kubectl},
    scenario,
};

#[test]
#[ignore = "needs the lab"]
fn blocked_drain_expiry_rollback_and_joining_by_hand() -> Result<()> {
    scenario(Options { masters: 2, login: Login::Su, ..Options::default() }, |lab| {
        build(lab)?;
        a_drain_is_blocked(lab)?;
        expired_certificates_are_revived(lab)?;
        the_same_machines_are_restored(lab)?;
        nodes_are_reset_and_joined_by_hand(lab)
    })
}

fn a_drain_is_blocked(lab: &Scenario) -> Result<()> {
    lab.stage("pods with nowhere to go, or that nothing would start again, stop a removal");
    workload::deploy(lab, Some(Worker(1)))?;
    let remove = ["node", "remove", "worker1", "--yes", "--drain-timeout=5"];
    expect(lab, &remove, 3, "nowhere to go: default/web-")?;

    lab.stage("a disruption budget stops even a forced one, and the node stays in service");
    expect(
        lab,
        &[&remove[..], &["--force-drain"]].concat(),
        1,
        "the disruption budget default/web",
    )?;
    ensure!(workload::ready_replicas(lab)? >= 1 && cluster_file()?.contains("worker1"));
    workload::wait_until_deployed(lab)?;
    workload::mount_volume(lab, Worker(1))?;
    expect(lab, &remove, 3, "nothing would start again: default/keeper")?;
    kubectl(lab, "delete poddisruptionbudget web").map(drop)
}

fn expired_certificates_are_revived(lab: &Scenario) -> Result<()> {
    lab.stage("every certificate expires, and the nodes reboot");
    let brief = "printf '%s\\n' 'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: ClusterConfiguration' \
                 \"kubernetesVersion: $(kubeadm version -o short)\" 'certificateValidityPeriod: 1s' >/root/brief.yaml";
    for node in lab.nodes() {
        let pem = Master(1).sh(&format!(
            "{brief}; kubeadm kubeconfig user --config /root/brief.yaml --validity-period 1s --org system:nodes \
             --client-name system:node:{node} | sed -n 's/.* client-.*-data: //p' | while read -r data; do
                 echo $data | base64 -d; done"
        ))?;
        node.sh("systemctl stop kubelet")?;
        node.write("/var/lib/kubelet/pki/kubelet-client-current.pem", &format!("{pem}\n"))?;
    }
    for node in lab.masters() {
        node.sh(&format!("{brief}; kubeadm certs renew all --config /root/brief.yaml"))?;
    }
    lab.nodes().into_iter().try_for_each(|node| lab.kill(node))?;
    lab.nodes().into_iter().try_for_each(|node| lab.start(node))?;
    ensure!(kubectl(lab, "get nodes").is_err(), "the cluster works");
    let check = lab.try_kubewright(&["certs", "check"])?;
    let expired_kubelets =
        check.stdout.lines().filter(|line| line.contains("/kubelet/") && line.contains("expired"));
    ensure!(check.code == Some(3) && expired_kubelets.count() == 3, "{check}");

    lab.stage("certs renew revives the cluster");
    lab.kubewright(&["certs", "renew", "--yes"])?;
    wait_until_healthy(lab)?;
    lab.stage("with two control planes, a renewal announces its outage");
    expect(lab, &["certs", "renew"], 4, "there will be an outage")
}

fn the_same_machines_are_restored(lab: &Scenario) -> Result<()> {
    lab.stage("a damaged backup is refused");
    workload::make_secrets(lab, 20)?;
    let secrets = workload::secrets(lab)?;
    lab.kubewright(&["backup", "--output", "lab.backup"])?;
    let whole = std::fs::read(paths::work().join("lab.backup"))?;
    std::fs::write(paths::work().join("cut.backup"), &whole[..whole.len() - 100])?;
    expect(lab, &["restore", "cut.backup", "--yes"], 2, "cannot use the backup")?;

    lab.stage(
        "a restore that is killed halfway is finished by the next, and the worker's pods run on",
    );
    kubectl(lab, "delete secret secret-0")?;
    kubectl(lab, "create secret generic later")?;
    let running = || Worker(1).sh("ps -C busybox -o pid,args | grep -x '.*httpd -f -p 8080'");
    let pods = running()?;
    let mut first = lab.terminal(&["restore", "lab.backup", "--yes", "--plain"])?;
    first.wait_for_any(&["[kubelet-start] Starting the kubelet"], 2 * PATIENCE)?;
    let pid = first.process_id().context("it has ended")?;
    send_signal("KILL", pid)?;
    drop(first);
    let etcd = || Master(1).sh("ps -C etcd -o pid=");
    let seed = wait_until("etcd runs on the restored data", PATIENCE, etcd)?;
    expect(lab, &["status"], 3, "operation-unfinished: `kubewright restore")?;
    let second = wait_until("the second restore is let in", PATIENCE, || {
        let output = lab.try_kubewright(&["restore", "lab.backup", "--yes"])?;
        ensure!(output.code != Some(5), "{output}");
        Ok(output)
    })?;
    ensure!(second.succeeded(), "{second}");
    ensure!(etcd()? == seed, "the restore started over");
    ensure!(workload::secrets(lab)? == secrets && running()? == pods);
    Master(2).sh("ls /var/lib/kubewright/backups/*/var/lib/etcd/member/snap/db")?;
    ensure!(backups_once_tidy(lab, "-restore.tar.gz")? == 1);
    wait_until_healthy(lab)?;
    check_plan_is_empty(lab)
}

fn nodes_are_reset_and_joined_by_hand(lab: &Scenario) -> Result<()> {
    lab.stage("two chosen nodes are reset, and the cluster lives on");
    lab.kubewright(&["reset", "master1", "worker1", "--yes", "--force-drain"])?;
    [Master(1), Worker(1)].into_iter().try_for_each(check_is_clean)?;
    ensure!(etcd_members(Master(2))? == ["master2"]);
    ensure!(Worker(1).sh(&format!("cat {}/precious", workload::VOLUME))? == "kept");
    expect(lab, &["node", "remove", "master2", "--yes"], 3, "would not survive")?;

    lab.stage("both join again with the printed commands");
    let command = lab.kubewright(&["join-command"])?;
    Worker(1).sh(command.trim())?;
    Master(1).sh(lab.kubewright(&["join-command", "--control-plane"])?.trim())?;
    wait_until("master1 is a member", PATIENCE, || {
        ensure!(etcd_members(Master(2))? == ["master1", "master2"]);
        Ok(())
    })?;

    lab.stage("a node that was joined by hand can be removed, or adopted");
    lab.kubewright(&["node", "remove", "worker1", "--yes", "--force-drain"])?;
    check_is_clean(Worker(1))?;
    lab.discard(Worker(1))?;
    lab.kubewright(&["apply", "--yes", "--adopt"])?;
    wait_until_healthy(lab)
}
