//! Backups that stay out of git, and restores that find out first whether they can work.

use anyhow::{Result, ensure};
use kubewright_lab::{
    ClusterFile,
    Node::{Master, Worker},
    Options,
    harness::{Scenario, Snapshot},
    wait_until,
};

use super::{kept, on_jump, refuses};
use crate::{
    build, check_plan_is_empty, check_untouched,
    cluster::wait_until_healthy,
    expect,
    full::lifecycle::cluster_file,
    kubectl::{PATIENCE, kubectl},
    scenario,
};

const FLAG: &str = "--event-ttl=3h";

#[test]
#[ignore = "needs the lab"]
fn kept_private_rehearsed_and_restored_without_adoption() -> Result<()> {
    scenario(Options { masters: 1, ..Options::default() }, |lab| {
        lab.save(&ClusterFile { vip: true, ..lab.cluster_file() })?;
        Master(1)
            .sh("mkdir /var/lib/etcd; mount -t tmpfs -o size=600m,mode=700 small /var/lib/etcd")?;
        build(lab)?;
        git_sees_no_backup(lab)?;
        a_full_disk_is_refused(lab)?;
        a_failed_rehearsal_resets_nothing(lab)?;
        a_cluster_of_somebody_elses(lab)
    })
}

fn git_sees_no_backup(lab: &Scenario) -> Result<()> {
    lab.stage("a backup in a git checkout gives git nothing to add");
    let status = "git status --porcelain --untracked-files=all";
    let before = on_jump(lab, &format!("git init -q; {status}"))?;
    lab.kubewright(&["backup"])?;
    kept(".", "-backup.tar.gz")?;
    ensure!(on_jump(lab, status)? == before);

    lab.stage("with recipients it is encrypted, and a stranger's key does not open it");
    let key =
        on_jump(lab, "ssh-keygen -q -t ed25519 -N '' -f stranger; cat ~/.ssh/id_ed25519.pub")?;
    lab.write(
        "cluster.yaml",
        &format!("{}backups: {{ recipients: ['{key}'] }}\n", cluster_file()?),
    )?;
    lab.kubewright(&["backup"])?;
    let backup = kept(".", "-backup.tar.gz.age")?;
    ensure!(std::fs::read(&backup)?.starts_with(b"age-encryption.org/v1"));
    expect(
        lab,
        &["restore", &backup.to_string_lossy(), "--yes", "--identity=stranger"],
        2,
        "it is encrypted",
    )
}

fn restore_newest(lab: &Scenario, code: i32, words: &str) -> Result<()> {
    expect(
        lab,
        &["restore", &kept(".", "-backup.tar.gz.age")?.to_string_lossy(), "--yes"],
        code,
        words,
    )
}

fn a_full_disk_is_refused(lab: &Scenario) -> Result<()> {
    lab.stage("neither a snapshot nor a restore starts without room");
    Master(1).sh("fallocate -l $(($(df --output=avail /var/lib/etcd | tail -n 1) - 1024))K /var/lib/etcd/filler")?;
    expect(lab, &["backup"], 3, "would fill etcd's disk")?;
    restore_newest(lab, 3, "no room for the restore")?;
    Master(1).sh("rm /var/lib/etcd/filler").map(drop)
}

fn a_failed_rehearsal_resets_nothing(lab: &Scenario) -> Result<()> {
    lab.stage("a node that cannot unpack the snapshot stops the restore before any reset");
    let ctr = "/usr/local/bin/ctr";
    Master(1).write(ctr, "#!/bin/sh\ncase \" $* \" in *' run '* | *' mount '*) exit 1 ;; esac\nexec /usr/bin/ctr \"$@\"\n")?;
    Master(1).sh(&format!("chmod +x {ctr}"))?;
    let before = Snapshot::take(&lab.nodes())?;
    restore_newest(lab, 1, "no node was reset")?;
    check_untouched(&before, |change| change.item.starts_with("file /var/lib/kubewright/"))?;
    Master(1).sh(&format!("rm {ctr}")).map(drop)
}

fn a_cluster_of_somebody_elses(lab: &Scenario) -> Result<()> {
    lab.stage("the cluster loses its records, and gains a flag by hand");
    for node in lab.nodes() {
        node.sh("rm /var/lib/kubewright/node.json /var/lib/kubewright/completed")?;
    }
    let has_flag = || Master(1).sh(&format!("ps -C kube-apiserver -o args | grep -e {FLAG}"));
    Master(1).sh(&format!("sed -i '/^    - kube-apiserver$/a\\    - {FLAG}' /etc/kubernetes/manifests/kube-apiserver.yaml"))?;
    wait_until("the flag is in use", PATIENCE, has_flag)?;
    wait_until("the API is back", PATIENCE, || kubectl(lab, "create secret generic precious"))?;
    refuses(lab, &["reset --all", "reset worker1", "node remove worker1", "upgrade"], "--adopt")?;

    adoption_drops_nothing_unsaid(lab)?;

    lab.stage("a worker that runs pods is not taken for an unfinished join");
    // As where its certificate was made by hand, nothing shows that it was admitted.
    Worker(1).sh("systemctl stop kubelet; mv /var/lib/kubelet/pki /root")?;
    kubectl(lab, "delete node worker1 --wait=false")?;
    expect(lab, &["apply", "--yes", "--adopt"], 3, "[cannot-adopt]")?;
    lab.kubewright(&["backup", "--output=no-worker.age"])?;
    Worker(1).sh("ps -C busybox; mv /root/pki /var/lib/kubelet; systemctl start kubelet")?;
    wait_until("worker1 is back", PATIENCE, || {
        kubectl(lab, "wait --for=condition=Ready node/worker1 --timeout=5s")
    })?;

    lab.stage("a restore that would reset a worker says so before it asks");
    expect(lab, &["restore", "no-worker.age"], 4, "which ends their pods: worker1")?;

    lab.stage("the cluster's backup is restored, with the flag");
    lab.kubewright(&["backup"])?;
    kubectl(lab, "delete secret precious")?;
    restore_newest(lab, 0, "kubewright takes these machines over")?;
    kubectl(lab, "get secret precious")?;
    has_flag()?;
    wait_until_healthy(lab)?;
    check_plan_is_empty(lab)
}

fn adoption_drops_nothing_unsaid(lab: &Scenario) -> Result<()> {
    let (containerd, keepalived) =
        ("/etc/containerd/config.toml", "/etc/keepalived/keepalived.conf");
    for (path, edit, setting) in [
        (keepalived, "/virtual_ipaddress/a 192.0.2.59/24", "192.0.2.59"),
        (containerd, r#"/SystemdCgroup/a BinaryName = "/opt/crun""#, "/opt/crun"),
        (containerd, "s|/etc/containerd/certs.d|/srv/hosts|", "/srv/hosts"),
        (containerd, "s|/opt/cni/bin|/srv/cni|", "/srv/cni"),
    ] {
        lab.stage(&format!("adoption would not drop {setting}"));
        Master(1)
            .sh(&format!("cp {path} /root/kept; sed -i -e '/Managed by/d' -e '{edit}' {path}"))?;
        let said = lab.try_kubewright(&["preflight", "--adopt"])?;
        let is_named =
            ["[adoption-drops-settings]", setting].iter().all(|it| said.stdout.contains(it));
        ensure!(said.code == Some(3) && is_named, "{said}");
        Master(1).sh(&format!("cp /root/kept {path}"))?;
    }
    Ok(())
}
