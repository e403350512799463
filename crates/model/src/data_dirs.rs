//! Where containerd, the kubelet and etcd keep their data.
//!
//! They always use their usual folders, as do CSI drivers and every script. A folder that the file names is
//! mounted over the usual one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Displayed as its key in `dataDirs`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DataKind {
    Containerd,
    Kubelet,
    Etcd,
}

impl DataKind {
    pub const ALL: [Self; 3] = [Self::Containerd, Self::Kubelet, Self::Etcd];

    pub fn usual_folder(self) -> &'static str {
        match self {
            Self::Containerd => "/var/lib/containerd",
            Self::Kubelet => "/var/lib/kubelet",
            Self::Etcd => "/var/lib/etcd",
        }
    }
}

/// Folders on a node, as the file names them. What is left out stays in its usual folder.
pub type DataDirs = BTreeMap<DataKind, String>;

/// Whether one of two absolute paths is the other, or lies in it.
pub fn paths_overlap(a: &str, b: &str) -> bool {
    let (a, b) = (std::path::Path::new(a), std::path::Path::new(b));
    a.starts_with(b) || b.starts_with(a)
}

/// Where a node has its data now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DataPlacement {
    pub mounts: BTreeMap<DataKind, DataMount>,
    /// The usual folders that somebody else has made a mount point or a link.
    pub foreign: Vec<DataKind>,
    /// Those that have not been tidied up after.
    pub moves: Vec<DataMove>,
}

/// A folder that kubewright mounts over the usual one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataMount {
    pub folder: String,
    /// The mount point of the filesystem that had the folder when it was set up.
    pub disk: String,
    pub state: MountState,
    /// Whether /etc/fstab or a unit mounts the disk at boot.
    pub is_listed: bool,
    pub free_mb: u64,
    pub total_mb: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MountState {
    Mounted,
    /// Mounted, but its service would start without it.
    Unguarded,
    /// The folder is there to be mounted.
    Unmounted,
    /// The disk is not mounted, or lacks the folder.
    Missing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataMove {
    pub kind: DataKind,
    pub from: String,
    pub to: String,
}

impl DataPlacement {
    pub fn folder(&self, kind: DataKind) -> &str {
        self.mounts.get(&kind).map_or(kind.usual_folder(), |mount| &mount.folder)
    }

    /// What must move for the data to be where `wanted` says.
    pub fn moves_to(&self, wanted: &DataDirs) -> Vec<DataMove> {
        let needed = |kind: DataKind| {
            let (from, to) =
                (self.folder(kind), wanted.get(&kind).map_or(kind.usual_folder(), String::as_str));
            (from != to).then(|| DataMove { kind, from: from.to_owned(), to: to.to_owned() })
        };
        DataKind::ALL.into_iter().filter_map(needed).collect()
    }

    /// Whether the node runs on a copy that has not been proved, with the old data still there to go back to.
    pub fn is_on_trial(&self) -> bool {
        self.moves.iter().any(|it| self.folder(it.kind) == it.to)
    }

    /// Whether a move that was cut short has left a copy in this folder.
    pub fn has_copy_in(&self, folder: &str) -> bool {
        self.moves.iter().any(|it| it.from == folder || it.to == folder)
    }
}
