//! `dataDirs`. Each path is written into a systemd unit, and a move empties the folder that it leaves.

use kubewright_model::{Cluster, DataDirs, DataKind, paths_overlap};

use super::{
    checker::Checker,
    syntax::{self, Parsed},
};
use crate::{DataDirsDraft, problem::key_path};

/// The system's own, kubewright's, and those that are emptied at boot.
#[rustfmt::skip]
const RESERVED: [&str; 13] = [
    "/boot", "/dev", "/etc", "/proc", "/run", "/sys", "/tmp", "/var/run", "/var/tmp",
    "/var/lib/kubewright", "/var/lib/containerd", "/var/lib/kubelet", "/var/lib/etcd",
];

fn folder(text: &str, kind: DataKind) -> Parsed {
    let parts = Vec::from_iter(text.split('/').filter(|part| !part.is_empty()));
    let is_plain = |part: &&str| syntax::made_of(part, "._-") && ![".", ".."].contains(part);
    if !text.starts_with('/') || !parts.iter().all(is_plain) || text.len() > 200 {
        return Err(format!(
            "is not an absolute path on the node such as /data/{kind}: use up to 200 letters, \
             digits and / . _ -"
        ));
    }
    let path = format!("/{}", parts.join("/"));
    let clash = RESERVED.iter().find(|reserved| paths_overlap(&path, reserved));
    match clash.filter(|_| path != kind.usual_folder()) {
        Some(reserved) => Err(format!("overlaps {reserved}; give {kind} a folder of its own")),
        None => Ok(path),
    }
}

/// The setting that sends this data somewhere else, past the folder that `dataDirs` is mounted on.
fn rival(cluster: &Cluster, node: &kubewright_model::Node, kind: DataKind) -> Option<&'static str> {
    let mut patches = cluster.kubernetes.patches.iter();
    let is_unusual = |path: &str| path != kind.usual_folder();
    match kind {
        DataKind::Containerd => cluster
            .containerd_of(node)
            .root()
            .is_some_and(is_unusual)
            .then_some("containerd's `root`"),
        DataKind::Kubelet => patches
            .any(|it| {
                it["nodeRegistration"]["kubeletExtraArgs"].to_string().contains("\"root-dir\"")
            })
            .then_some("a patch with the kubelet's `root-dir`"),
        DataKind::Etcd => patches
            .any(|it| it["etcd"]["local"]["dataDir"].as_str().is_some_and(is_unusual))
            .then_some("a patch with etcd's `dataDir`"),
    }
}

impl Checker {
    pub(super) fn data_dirs(&mut self, path: &str, draft: &DataDirsDraft) -> DataDirs {
        let texts = [&draft.containerd, &draft.kubelet, &draft.etcd];
        let checked = |(kind, text): (DataKind, &String)| {
            let at = key_path(path, &kind.to_string());
            Some((kind, self.optional(&at, text, |text: &str| folder(text, kind))?))
        };
        DataKind::ALL.into_iter().zip(texts).filter_map(checked).collect()
    }

    /// Holds each node's folders to each other, and to the rest of the file.
    pub(super) fn data_dirs_of_nodes(&mut self, cluster: &Cluster) {
        let mut errors = Vec::new();
        for (index, node) in cluster.nodes.iter().enumerate() {
            let at = |kind: DataKind| match node.data_dirs.contains_key(&kind) {
                true => format!("nodes[{index}].dataDirs.{kind}"),
                false => format!("dataDirs.{kind}"),
            };
            if !node.is_control_plane() && node.data_dirs.contains_key(&DataKind::Etcd) {
                errors.push((at(DataKind::Etcd), "a worker runs no etcd".to_owned()));
            }
            let folders = cluster.data_dirs_of(node);
            for (&kind, path) in &folders {
                let twin = folders.range(..kind).find(|(_, other)| paths_overlap(path, other));
                errors.extend(twin.map(|(other, its)| {
                    (
                        at(kind),
                        format!("{path} overlaps {its}, which is {other}'s; give each its own"),
                    )
                }));
                errors.extend(rival(cluster, node, kind).map(|setting| {
                    (at(kind), format!("would have no effect beside {setting}; keep one of them"))
                }));
            }
        }
        errors.sort();
        errors.dedup();
        errors.iter().for_each(|(path, message)| self.error(path, message));
    }
}
