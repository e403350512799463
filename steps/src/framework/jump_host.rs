//! The few files that steps keep on the jump host.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use kubewright_model::{Failure, failure, ids::finding};

use super::outcome::Outcome;

#[derive(Clone, Debug)]
pub struct JumpHost {
    pub home: PathBuf,
    pub pinned_hosts: PathBuf,
    pub kubeconfig: PathBuf,
    /// The folder for backups, and for what is taken off a machine that leaves.
    pub backups: PathBuf,
}

impl JumpHost {
    /// The key that is made and installed when a login has none.
    pub fn own_key(&self) -> PathBuf {
        self.home.join(".ssh/kubewright_ed25519")
    }
}

pub(crate) fn read(path: &Path) -> Outcome<Vec<u8>> {
    fs::read(path).map_err(|error| failure!("cannot read {}: {error}", path.display()))
}

pub(crate) fn read_or_empty(path: &Path) -> Outcome<Vec<u8>> {
    if path.exists() { read(path) } else { Ok(Vec::new()) }
}

/// Replaces a file atomically with one that only its owner can read.
pub fn save_private(path: &Path, content: &[u8]) -> Result<(), Failure> {
    kubewright_node::ssh::save_private(path, content).map_err(|error| {
        let failure = failure!("cannot write {}: {error}", path.display());
        match error.kind() {
            // Left to its words alone, this would be blamed on the node's disk.
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                failure.caused_by(finding::JUMP_HOST_DISK_FULL)
            }
            _ => failure,
        }
    })
}
