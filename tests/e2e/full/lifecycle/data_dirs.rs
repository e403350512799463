//! `dataDirs`: a build, moves, a missing disk, and the operations that handle etcd's data.

use std::time::Duration;

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node::{self, Master, Worker},
    Options, Os,
    harness::Scenario,
};
use kubewright_model::EventKind;

use super::{expect, workload};
use crate::{
    APPLY, build, check_plan_is_empty, cluster::wait_until_healthy, kubectl::kubectl, scenario,
};

const DISKS: &str = "for disk in one two; do
    mkdir -p /srv/$disk /mnt/$disk
    echo \"/srv/$disk /mnt/$disk none bind,nofail 0 0\" >>/etc/fstab
done
systemctl daemon-reload";

/// Lets the kubelet start only on its usual folder.
const SPOILER: &str = "/etc/systemd/system/kubelet.service.d/spoiler.conf";

fn ask_for(lab: &Scenario, folders: &str) -> Result<()> {
    let mut file = lab.cluster_file();
    file.rest.push(format!("dataDirs: {{ {folders} }}"));
    lab.save(&file)
}

/// `places` are the disks of containerd, the kubelet and etcd. `/var/lib` stands for the root filesystem.
fn check_data_is_only_in(node: Node, places: [&str; 3]) -> Result<()> {
    let signs = ["containerd/io.containerd.metadata.v1.bolt", "kubelet/config.yaml", "etcd/member"];
    let expected = places.iter().zip(signs).take(if node.is_master() { 3 } else { 2 });
    let expected = Vec::from_iter(expected.map(|(place, sign)| format!("{place}/{sign}")));
    let found = node.sh(&format!(
        "unshare --mount sh -c 'for kind in containerd kubelet etcd; do umount -l /var/lib/$kind; done 2>/dev/null
         for sign in {}; do ls -d /var/lib/$sign /mnt/*/$sign 2>/dev/null; done; true'",
        signs.join(" ")
    ))?;
    ensure!(Vec::from_iter(found.lines()) == expected, "{node} has its data in:\n{found}");
    let doubled =
        node.sh("findmnt -rno TARGET | grep '^/[^/]*/[^/]*/kubelet/' | grep -v ^/var/lib || true")?;
    ensure!(doubled.is_empty(), "on {node}, volumes are mounted twice:\n{doubled}");
    Ok(())
}

fn a_build(lab: &Scenario) -> Result<()> {
    lab.stage("a disk that is not mounted, and a folder that is not empty, block the build");
    lab.nodes().into_iter().try_for_each(|node| node.sh(DISKS).map(drop))?;
    ask_for(
        lab,
        "containerd: /mnt/one/containerd, kubelet: /mnt/one/kubelet, etcd: /mnt/one/etcd",
    )?;
    expect(lab, APPLY, 3, "/mnt/one is in /etc/fstab, but is not mounted")?;
    lab.nodes()
        .into_iter()
        .try_for_each(|node| node.sh("mount /mnt/one; mount /mnt/two").map(drop))?;
    Worker(1).write("/mnt/one/kubelet/precious", "kept")?;
    expect(lab, APPLY, 3, "it holds /mnt/one/kubelet/precious")?;
    Worker(1).sh("rm /mnt/one/kubelet/precious")?;
    build(lab)?;
    lab.nodes().into_iter().try_for_each(|node| check_data_is_only_in(node, ["/mnt/one"; 3]))?;
    check_plan_is_empty(lab)
}

fn a_move(lab: &Scenario) -> Result<()> {
    lab.stage("a move to another disk and back to the root is killed on the control plane");
    ask_for(lab, "containerd: /mnt/two/containerd, etcd: /mnt/two/etcd")?;
    expect(lab, &["plan"], 0, "move etcd's data from /mnt/one/etcd to /mnt/two/etcd")?;
    let mut run = lab.in_background(&["apply"])?;
    let copying = run.follow(Duration::from_secs(400), |events| {
        let mut own = events.iter().filter(|event| event.node.as_deref() == Some("master1"));
        own.any(|it| matches!(&it.kind, EventKind::Output { line } if line.starts_with("copying")))
            .then_some(())
    })?;
    ensure!(copying.is_some() && run.kill()?, "it ended with {:?}", run.events.last());
    lab.stage("apply finishes it");
    lab.kubewright(APPLY)?;
    let places = ["/mnt/two", "/var/lib", "/mnt/two"];
    lab.nodes().into_iter().try_for_each(|node| check_data_is_only_in(node, places))?;

    lab.stage("a move after which the kubelet does not start is put back");
    let spoiler = "[Service]\nExecStartPre=/bin/sh -c '! mountpoint -q /var/lib/kubelet'\n";
    Worker(1).write(SPOILER, spoiler)?;
    ask_for(
        lab,
        "containerd: /mnt/two/containerd, kubelet: /mnt/two/kubelet, etcd: /mnt/two/etcd",
    )?;
    expect(lab, APPLY, 1, "The data is back where it was, and the node is healthy")?;
    lab.nodes().into_iter().try_for_each(|node| check_data_is_only_in(node, places))?;
    ensure!(!kubectl(lab, "get nodes")?.contains("SchedulingDisabled"));
    Worker(1).sh(&format!("rm {SPOILER}; systemctl daemon-reload"))?;
    ask_for(lab, "containerd: /mnt/two/containerd, etcd: /mnt/two/etcd")?;
    lab.kubewright(APPLY)?;
    check_plan_is_empty(lab)
}

fn a_missing_disk(lab: &Scenario) -> Result<()> {
    lab.stage("after a boot without the disk, nothing starts on the empty folders beneath it");
    Master(1).sh("cp /etc/fstab /root; sed -i /two/d /etc/fstab
        unshare --mount sh -c 'umount -l /mnt/two; mkdir /mnt/two/etcd /mnt/two/containerd'")?;
    lab.kill(Master(1))?;
    lab.start(Master(1))?;
    let found = Master(1).sh(
        "systemctl is-system-running --wait >/dev/null || true; systemctl is-active containerd kubelet || true
         find /mnt/two/etcd /mnt/two/containerd /var/lib/etcd /var/lib/containerd -mindepth 1",
    )?;
    ensure!(found == "inactive\ninactive", "{found}");
    expect(lab, &["status"], 3, "etcd's folder /mnt/two/etcd is not mounted on master1")?;
    expect(lab, APPLY, 3, "[data-disk-missing]")?;
    expect(lab, &["doctor"], 3, "[data-disk-missing]")?;
    lab.stage("with the disk back, the doctor starts them");
    Master(1).sh("cp /root/fstab /etc; systemctl daemon-reload; mount /mnt/two")?;
    lab.try_kubewright(&["doctor", "--fix=data-disk-missing", "--yes"])?;
    wait_until_healthy(lab)
}

#[test]
#[ignore = "needs the lab"]
fn the_data_is_on_other_disks_from_build_to_reset() -> Result<()> {
    // The two systems' `mount` use different interfaces of the kernel.
    let options = Options {
        masters: 1,
        node_os: vec![("worker1".into(), Os::Debian13)],
        ..Options::default()
    };
    scenario(options, |lab| {
        a_build(lab)?;
        workload::make_secrets(lab, 20)?;
        let secrets = workload::secrets(lab)?;
        a_move(lab)?;
        a_missing_disk(lab)?;
        ensure!(workload::secrets(lab)? == secrets, "the Secrets have changed");

        lab.stage("the only control plane reboots, and has its folders");
        expect(lab, &["node", "reboot", "master1", "--yes"], 0, "the API stops")?;
        lab.stage("a backup is restored onto the disk, and a reset empties it");
        lab.kubewright(&["backup", "--output", "old.tar.gz"])?;
        kubectl(lab, "delete secret secret-1")?;
        lab.kubewright(&["restore", "old.tar.gz", "--yes"])?;
        ensure!(workload::secrets(lab)? == secrets, "the Secrets were not restored");
        check_data_is_only_in(Master(1), ["/mnt/two", "/var/lib", "/mnt/two"])?;
        lab.kubewright(&["reset", "--all", "--yes"])?;
        let left = Master(1).sh("find /mnt/*/etcd /mnt/*/kubelet -mindepth 1")?;
        ensure!(left.is_empty(), "the disks still have:\n{left}");
        Ok(())
    })
}
