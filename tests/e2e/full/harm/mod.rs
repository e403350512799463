//! Ordinary slips, none of which may lose a cluster, a server's work or a key.

mod backups;
mod identities;
mod in_use;
mod reboots;
mod small;
mod twins;

use std::path::PathBuf;

use anyhow::{Context, Result};
use kubewright_lab::harness::{Scenario, Snapshot};
use kubewright_lab::paths;

use crate::{check_untouched, expect};

/// Each command must end with status 3, say `words`, and leave every running node as it was.
fn refuses(lab: &Scenario, commands: &[&str], words: &str) -> Result<()> {
    let running: Vec<_> = lab.nodes().into_iter().filter(|node| node.is_running()).collect();
    let before = Snapshot::take(&running)?;
    for command in commands {
        let args: Vec<&str> =
            command.split(' ').chain(["--yes", "--accept-new-host-keys"]).collect();
        expect(lab, &args, 3, words)?;
    }
    check_untouched(&before, |_| false)
}

/// The newest file in a state folder's `backups` whose name has `label`.
fn kept(folder: &str, label: &str) -> Result<PathBuf> {
    let files = std::fs::read_dir(paths::work().join(folder).join(".kubewright/backups"))?;
    let paths = files.flatten().map(|file| file.path());
    paths
        .filter(|path| path.to_string_lossy().contains(label))
        .max()
        .with_context(|| format!("no {label} was kept"))
}

fn on_jump(lab: &Scenario, script: &str) -> Result<String> {
    kubewright_lab::Run::checked(lab.jump("bash").args(["-ec", script]))
}
