//! The shorter operations: stopped, killed, short of room, or run from a folder that cannot be written.

use std::time::Duration;

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node::{Master, Worker},
    Options, Run,
    harness::Scenario,
    paths, send_signal, wait_until,
};
use kubewright_model::{EventKind, ids::step};

use super::{LIMIT, backups_once_tidy, check_is_unfinished, run_until, starts};
use crate::{
    cluster::wait_until_healthy,
    expect,
    full::lifecycle::workload,
    kubectl::{PATIENCE, kubectl},
    on_built_cluster,
};

#[test]
#[ignore = "needs the lab"]
fn drains_resets_and_backups() -> Result<()> {
    on_built_cluster(Options::default(), |lab| {
        a_folder_is_read_only(lab)?;
        a_backup_is_killed(lab)?;
        a_blocked_drain_is_stopped(lab)?;
        a_reset_is_killed(lab)
    })
}

#[test]
#[ignore = "needs the lab"]
fn full_disks_and_a_stuck_command() -> Result<()> {
    on_built_cluster(Options::default(), |lab| {
        lab.kubewright(&["backup", "--output", "lab.backup"])?;
        a_disk_fills_after_the_check(lab)?;
        etcds_disk_is_full(lab)?;
        a_command_hangs(lab)
    })
}

fn a_folder_is_read_only(lab: &Scenario) -> Result<()> {
    lab.stage("status, doctor and backup work from a read-only folder, with or without state");
    // The mounts end with the command's own namespace.
    let script = r#"mkdir bare out; cp -r cluster.yaml bare; ln -s ../assets bare/assets; out=$PWD/out
        for folder in "$PWD/bare" "$PWD"; do
            mount --bind "$out" "$out"; mount --rbind "$folder" "$folder"; mount -o remount,ro,bind "$folder"
            cd "$folder"
            "$0" status --accept-new-host-keys; "$0" doctor --accept-new-host-keys
            "$0" backup --accept-new-host-keys --output "$out/${folder##*/}.tar.gz"
            "$0" apply --yes 2>&1 | grep 'Read-only file system'
        done
        test ! -e bare/.kubewright; test -s out/bare.tar.gz; test -s out/work.tar.gz"#;
    lab.jump("bash").args(["-exc", script]).arg(lab.product()).checked()?;

    lab.stage("a kubeconfig that cannot be written is a failure");
    let full = lab
        .jump("sh")
        .args(["-c", r#""$0" kubeconfig >/dev/full"#])
        .arg(lab.product())
        .captured()?;
    ensure!(full.code == Some(1) && full.stderr.contains("standard output"), "{full}");
    Ok(())
}

fn a_backup_is_killed(lab: &Scenario) -> Result<()> {
    lab.stage("a killed backup leaves nothing on the jump host or the node");
    for delay in [100, 400] {
        let is_taking = |event: &_| matches!(event, kubewright_model::Event { kind: EventKind::Output { line }, .. } if line.starts_with("taking"));
        let mut run = run_until(lab, &["backup"], is_taking)?;
        std::thread::sleep(Duration::from_millis(delay));
        run.kill()?;
        wait_until("nothing is left", Duration::from_secs(10), || backups_once_tidy(lab, ""))?;
    }
    lab.stage("what a power cut would have left goes with the next run");
    Master(2).sh("touch /var/lib/etcd/kubewright-snapshot.db")?;
    lab.kubewright(&["backup", "--output", "lab.backup"])?;
    backups_once_tidy(lab, "").map(drop)
}

fn is_cordoned(lab: &Scenario) -> Result<bool> {
    Ok(kubectl(lab, "get node worker1 -o jsonpath={.spec.unschedulable}")? == "true")
}

fn a_blocked_drain_is_stopped(lab: &Scenario) -> Result<()> {
    lab.stage("Ctrl-C in a blocked drain lets pods back, and leaves no mark");
    workload::deploy(lab, Some(Worker(1)))?;
    let is_blocked = |event: &kubewright_model::Event| matches!(&event.kind, EventKind::Output { line } if line.contains("disruption budget"));
    let reset = ["reset", "worker1", "--force-drain"];
    let mut run = run_until(lab, &reset, is_blocked)?;
    ensure!(is_cordoned(lab)?);
    send_signal("INT", run.process_id())?;
    ensure!(run.finish(LIMIT)?.code == Some(130) && !is_cordoned(lab)?);
    backups_once_tidy(lab, "")?;

    lab.stage("a kill there is named, and can be given up");
    run_until(lab, &reset, is_blocked)?.kill()?;
    check_is_unfinished(lab, "reset worker1")?;
    lab.kubewright(&["doctor", "--fix=operation-unfinished"])?;
    ensure!(!is_cordoned(lab)?);
    lab.kubewright(&["status"])?;
    kubectl(lab, "delete poddisruptionbudget/web deployment/web").map(drop)
}

fn a_reset_is_killed(lab: &Scenario) -> Result<()> {
    lab.stage("a reset is killed before it has deleted the Node");
    let reset = ["reset", "worker1", "--force-drain"];
    run_until(lab, &reset, starts(step::RELEASE))?.kill()?;
    check_is_unfinished(lab, "reset worker1")?;
    lab.stage("it is finished, and the node joins again and takes pods");
    lab.kubewright(&[&reset[..], &["--yes"]].concat())?;
    lab.kubewright(&["apply", "--yes"])?;
    ensure!(!is_cordoned(lab)?);
    wait_until_healthy(lab)
}

/// The copy itself finds the disk full.
const FILLING_CP: &str = r#"mkdir -p /var/lib/kubewright/backups
mount -t tmpfs -o size=80m,mode=700 small /var/lib/kubewright/backups
printf '#!/bin/sh\ncase "$*" in */backups/*) cat /dev/zero >/var/lib/kubewright/backups/filler ;; esac\nexec /bin/cp "$@"\n' >/usr/local/bin/cp
chmod +x /usr/local/bin/cp"#;

fn a_disk_fills_after_the_check(lab: &Scenario) -> Result<()> {
    lab.stage("a disk that fills anyway is named, and the partial copy goes");
    lab.masters().into_iter().try_for_each(|node| node.sh(FILLING_CP).map(drop))?;
    expect(
        lab,
        &["certs", "renew", "--yes"],
        1,
        "to the filesystem at /var/lib/kubewright/backups",
    )?;
    for node in lab.masters() {
        node.sh("rm -f /usr/local/bin/cp /var/lib/kubewright/backups/filler
            test -z \"$(ls -A /var/lib/kubewright/backups)\"; umount /var/lib/kubewright/backups")?;
    }
    check_is_unfinished(lab, "certs renew")?;
    lab.kubewright(&["doctor", "--fix=operation-unfinished"]).map(drop)
}

/// The API server goes too: one without etcd would hold the new kubelet up for minutes, before that starts etcd.
const SMALL_ETCD_DISK: &str = r#"systemctl stop kubelet; kill -KILL $(ps -o pid= -C kube-apiserver)
pid=$(ps -o pid= -C etcd); kill $pid; tail -f --pid=$((pid)) /dev/null
mv /var/lib/etcd/member /root
mount -t tmpfs -o size=$(($(du -sm /root/member | cut -f 1) + 300))m,mode=700 small /var/lib/etcd
mv /root/member /var/lib/etcd; systemctl start kubelet"#;

fn etcds_disk_is_full(lab: &Scenario) -> Result<()> {
    lab.stage("with no room on one member, another gives the backup, and a restore resets nothing");
    Master(1).sh(SMALL_ETCD_DISK)?;
    wait_until("status is content", PATIENCE, || lab.kubewright(&["status"]))?;
    Master(1).sh("fallocate -l $(($(df --output=avail /var/lib/etcd | tail -n 1) - 1024))K /var/lib/etcd/filler")?;
    expect(lab, &["backup"], 0, "taking the snapshot on master2")?;
    expect(lab, &["restore", "lab.backup", "--yes"], 3, "master1 has no room for the restore")?;
    Master(1).sh("rm /var/lib/etcd/filler; mount -o remount,size=2g /var/lib/etcd")?;

    lab.stage("nor does a backup start without room on the jump host");
    std::fs::create_dir(paths::work().join("small"))?;
    let script = r#"mount -t tmpfs -o size=1m small small; exec "$0" backup --output small"#;
    let said = lab.jump("sh").args(["-ec", script]).arg(lab.product()).captured()?;
    ensure!(
        said.code == Some(3) && said.stderr.contains("small on the jump host has 1 MB free"),
        "{said}"
    );
    Ok(())
}

fn a_command_hangs(lab: &Scenario) -> Result<()> {
    lab.stage("a stuck df is named");
    Worker(1).sh("mkfifo /run/never; printf '#!/bin/sh\\nread -r _ </run/never\\n' >/usr/local/bin/df; chmod +x /usr/local/bin/df")?;
    let said = lab.try_kubewright(&["doctor"])?;
    let is_named = said.stdout.contains("df -Pm /var/lib` has not ended on worker1");
    ensure!(
        is_named && said.stdout.contains("[command-hangs]") && !said.stdout.contains("[ssh-"),
        "{said}"
    );
    Ok(())
}
