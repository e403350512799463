//! Runs the Ansible playbook that kubewright is compared with, and takes over from.
//!
//! The playbook is not part of the project. `KUBEWRIGHT_BASELINE` names the folder that has its `site.yml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The playbook's folder, or why there is none.
pub fn folder() -> Result<PathBuf> {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/baseline");
    let folder = std::env::var_os("KUBEWRIGHT_BASELINE").map_or(beside, PathBuf::from);
    let found = folder.canonicalize().ok().filter(|folder| folder.join("site.yml").is_file());
    found.with_context(|| format!("{} has no site.yml; set KUBEWRIGHT_BASELINE", folder.display()))
}
