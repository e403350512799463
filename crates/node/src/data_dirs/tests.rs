//! The real scripts on a temporary folder, with power cuts.

use kubewright_model::{DataKind::Etcd, MountState};
use tempfile::TempDir;

use super::*;
use crate::script::run_in_local_shell;

const SETUP: &str = r#"mkdir -p bin run/kubewright etc/systemd/system var/lib/etcd/member/wal
for name in cp mv rm systemctl mountpoint findmnt unshare umount ctr sync; do ln -s ../fake bin/$name; done
chmod +x fake
echo 0 >fuse
echo first >var/lib/etcd/member/wal/0.wal
touch -d 2020-01-01 var/lib/etcd/member/wal/0.wal"#;
const USUAL: &str = "/var/lib/etcd";

struct Node(TempDir);

impl Node {
    fn new() -> Self {
        let node = Self(TempDir::new().unwrap());
        std::fs::write(node.0.path().join("fake"), include_str!("fake-system.sh")).unwrap();
        node.sh(SETUP).unwrap();
        node
    }

    fn sh(&self, text: &str) -> Result<String, String> {
        let root = self.0.path().display();
        let moved = |text: String, path: &str| text.replace(path, &format!("{root}{path}"));
        let text = ["/var/lib/", "/etc/", "/run/", "/disk/"].into_iter().fold(text.into(), moved);
        let start =
            format!("set -e; cd {root}; export ROOT={root} SCRIPT=$$ PATH={root}/bin:$PATH");
        let output = run_in_local_shell(&format!("{start}\n{text}"));
        let said = [output.stdout, output.stderr].concat();
        let said = String::from_utf8_lossy(&said).replace(&root.to_string(), "");
        if output.status.success() { Ok(said) } else { Err(said) }
    }

    fn run(&self, command: DataCommand<'_>) -> Result<String, String> {
        self.sh(&command.script().render())
    }

    fn move_to(&self, folder: &str) -> Result<String, String> {
        let moves = [DataMove { kind: Etcd, from: String::new(), to: folder.into() }];
        self.run(DataCommand::Move(&moves))
    }

    fn placement(&self) -> DataPlacement {
        parse(&self.sh(concat!(include_str!("data-dir-state.sh"), "data_dir_facts")).unwrap())
    }

    fn boot(&self) {
        self.sh("echo 0 >fuse; systemctl stop var-lib-etcd.mount").unwrap();
        self.run(DataCommand::Mount).unwrap();
    }
}

/// Moves from `start` to `goal`, and keeps or undoes that, with a cut at one command. False if there are not so many.
fn survives_cut(start: &str, goal: &str, keeps: bool, cut: usize) -> bool {
    let (node, end) = (Node::new(), if keeps { DataCommand::Keep } else { DataCommand::Undo });
    if start != USUAL {
        node.move_to(start).and_then(|_| node.run(DataCommand::Keep)).unwrap();
    }
    node.sh(&format!("echo {cut} >fuse")).unwrap();
    let has_moved = node.move_to(goal).is_ok();
    if has_moved {
        node.sh("echo second >>/var/lib/etcd/member/wal/0.wal").unwrap();
    }
    let was_cut = !has_moved || node.run(end).is_err();
    let left = node.sh("cat fuse").unwrap();
    assert_eq!(was_cut, left.trim().parse::<i32>().unwrap() <= 0, "it failed by itself");
    node.boot();
    node.run(end).unwrap();

    let (place, placement) = (format!("{start} to {goal}, cut {cut}"), node.placement());
    let found =
        node.sh("cat /var/lib/etcd/member/wal/0.wal; find . -name '*.wal' | wc -l").unwrap();
    assert_eq!(found, if has_moved { "first\nsecond\n1\n" } else { "first\n1\n" }, "{place}");
    assert!(placement.mounts.values().all(|it| it.state == MountState::Mounted), "{place}");
    assert_eq!(placement.moves, [], "{place}");
    if has_moved {
        assert_eq!(placement.folder(Etcd), if keeps { goal } else { start }, "{place}");
    }
    was_cut
}

#[test]
fn a_cut_anywhere_leaves_one_copy_with_every_write() {
    let ways = [(USUAL, "/disk/a", true), (USUAL, "/disk/a", false), ("/disk/a", USUAL, true)];
    for (start, goal, keeps) in ways.into_iter().chain([("/disk/a", "/disk/b", false)]) {
        assert!((1..).take_while(|cut| survives_cut(start, goal, keeps, *cut)).count() > 4);
    }
}

#[test]
fn a_folder_with_other_files_is_refused_and_keeps_them() {
    let node = Node::new();
    node.sh("mkdir -p /disk/a; echo kept >/disk/a/precious").unwrap();
    assert_eq!(node.move_to("/disk/a"), Err("error: /disk/a is not empty\n".into()));
    node.run(DataCommand::Undo).unwrap();
    assert_eq!(node.sh("cat /disk/a/precious").unwrap(), "kept\n");
}

#[test]
fn there_is_no_going_back_while_the_copy_that_etcd_has_run_on_is_missing() {
    let node = Node::new();
    node.move_to("/disk/a").unwrap();
    node.sh("systemctl stop var-lib-etcd.mount; mv /disk/a away").unwrap();
    assert_eq!(node.placement().mounts[&Etcd].state, MountState::Missing);
    assert!(node.run(DataCommand::Undo).unwrap_err().contains("may have etcd's latest writes"));
    assert!(node.placement().is_on_trial());
}
