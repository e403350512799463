//! Keeps the nodes' disks in the cache, and boots a later lab from them.

use std::path::Path;

use anyhow::Result;

use crate::process::in_parallel;
use crate::{Lab, files};

impl Lab {
    /// Pulls every plug, and copies each disk into `folder`.
    pub(crate) fn save_disks(&self, folder: &Path) -> Result<()> {
        in_parallel(&self.nodes(), |node| {
            let (root, name) = (node.root(), node.to_string());
            self.kill(*node)?;
            run!("cp --archive {root} {folder}/{name}").map(drop)
        })
    }

    /// Gives each node its disk from `folder`, and leaves it off.
    pub(crate) fn load_disks(&self, folder: &Path) -> Result<()> {
        in_parallel(&self.nodes(), |node| {
            let (root, disk) = (node.root(), folder.join(node.to_string()));
            self.kill(*node)?;
            files::remove(&root)?;
            run!("cp --archive --reflink=auto {disk} {root}").map(drop)
        })
    }
}
