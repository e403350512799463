//! The timers, their snapshots, and etcd's space.

use std::fs;

use kubewright_engine::Task;
use kubewright_fake::Node;

use crate::{
    case::{Different::*, cases},
    site::{Setting, Site, carry_out_all},
};

const KEPT: &str = "holds changes that kubewright did not make";
const BACKUP: &[u8] = include_bytes!("../../../tests/fixtures/0.1.0/backup.tar.gz");
const NAME: &str = "lab-20260101T000000Z-master2-snapshot.tar.gz";
const SCRIPT: &str = "/usr/local/sbin/kubewright-renew";
const TIMER: &str = "kubewright-snapshot.timer";

fn leave_snapshot(node: &mut Node, content: &[u8]) {
    node.write(&format!("/var/lib/kubewright/snapshots/{NAME}"), content);
}

fn is_whole(path: impl AsRef<std::path::Path>) -> bool {
    fs::read(path).is_ok_and(|content| content == BACKUP)
}

cases! {
    timers: Build on "master2" {
        absent: "start kubewright-snapshot.timer",
        failing: "systemctl restart",
        done: Some(|it| it.node.runs(TIMER) && it.node.runs("kubewright-renew.timer") && it.node.has(SCRIPT)),
        different: Drift(|node, _| node.stop(TIMER), "start kubewright-snapshot.timer"),
    }
    snapshots: Remove on "master2" {
        given: |node, _| leave_snapshot(node, BACKUP),
        absent: "move its 1 snapshot(s) to",
        failing: "cat /var/lib/kubewright/snapshots",
        done: Some(|it| {
            is_whole(it.folder.join("backups").join(NAME))
                && !it.node.runs(TIMER)
                && !it.node.files.keys().any(|path| path.contains("snapshot") || path == SCRIPT)
        }),
        different: Refused(|node, _| node.write(SCRIPT, "mine"), KEPT),
    }
    fetch: Fetch on "master2" {
        given: |node, _| leave_snapshot(node, BACKUP),
        absent: "copy lab-20260101T000000Z-master2-snapshot.tar.gz to",
        failing: "cat /var/lib/kubewright/snapshots",
        done: Some(|it| fs::read_dir(it.folder).unwrap().any(|file| is_whole(file.unwrap().path()))),
        different: Refused(|node, _| leave_snapshot(node, &BACKUP[..9000]), "on master2 is damaged"),
    }
    compact: Defragment on "master1" {
        absent: "drop the earlier revisions",
        failing: "compact 9",
        done: Some(|it| it.node.switches.contains("etcd compacted")),
        different: Refused(|_, kube| kube.members.clear(), "deadline exceeded"),
    }
    defragment: Defragment on "master2" {
        absent: "pause and defragment etcd: 3072 MB of a quota of 2048 MB",
        failing: "etcdctl.sh defrag",
        done: Some(|it| it.node.switches.contains("etcd defragmented")),
        different: Refused(|node, _| node.switches.extend(["full disk"]), "no room to defragment"),
    }
    disarm: Defragment on "master1" {
        absent: "clear the NOSPACE alarm",
        failing: "alarm disarm",
        done: Some(|it| !it.kube.alarm),
        different: Refused(|node, _| _ = node.switches.remove("etcd compacted"), "is still full"),
    }
    corrupt as "disarm": Defragment on "master1" {
        absent: "clear the NOSPACE alarm",
        failing: "alarm list",
        different: Refused(|node, _| node.switches.extend(["etcd corrupt"]), "no alarm was cleared"),
    }
}

fn only(step: &str, mut tasks: Vec<Task>) -> Vec<Task> {
    tasks.retain(|task| task.id.step.as_str() == step);
    tasks
}

#[tokio::test(start_paused = true)]
async fn the_leader_is_defragmented_last() {
    let tasks = only("defragment", Site::new(Setting::Defragment).await.tasks().await);
    assert_eq!(Vec::from_iter(tasks.iter().map(|it| &it.id.node)), ["master2", "master1"]);
}

#[tokio::test(start_paused = true)]
async fn the_schedule_and_the_count_change_on_a_running_cluster() {
    let mut site = Site { setting: Setting::Build, ..Site::new(Setting::Backup).await };
    site.world.with(|state| leave_snapshot(state.node("master2"), BACKUP));
    let mut apply = async |schedule: Option<&str>, keep| {
        (site.cluster.snapshots.schedule, site.cluster.snapshots.keep) =
            (schedule.map(Into::into), keep);
        carry_out_all(&only("timers", site.tasks().await)).await;
        site.world.state().nodes["master2"].clone()
    };
    let node = apply(None, 7).await;
    assert!(!node.runs(TIMER) && node.has("/var/lib/kubewright/snapshots"));
    let node = apply(Some("*:0/15"), 3).await;
    assert!(node.runs(TIMER));
    assert!(node.text(&format!("/etc/systemd/system/{TIMER}")).contains("\nOnCalendar=*:0/15\n"));
    assert!(node.text("/etc/systemd/system/kubewright-snapshot.service").contains(" master2 3\n"));
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_is_encrypted_as_it_leaves_and_replaces_no_file() {
    let mut site = Site::new(Setting::Reset).await;
    site.cluster.backup_recipients =
        vec!["age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p".into()];
    site.world.with(|state| leave_snapshot(state.node("master2"), BACKUP));
    let earlier = site.folder.path().join(format!("backups/{NAME}.age"));
    fs::create_dir_all(earlier.parent().unwrap()).unwrap();
    fs::write(&earlier, "earlier").unwrap();
    carry_out_all(&only("snapshots", site.tasks().await)).await;
    assert_eq!(fs::read(&earlier).unwrap(), b"earlier");
    let kept = earlier.with_file_name(NAME.replace(".tar.gz", "-2.tar.gz.age"));
    assert!(fs::read(kept).unwrap().starts_with(b"age-encryption.org/"));
}
