//! Local state, in `.kubewright/` beside the cluster file. A cluster runs without it, but its backups are here.

mod identity;
mod journal;

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

pub use journal::{Journal, events_of};
use kubewright_model::{Failure, LastRun, failure};

const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    cluster_file: PathBuf,
}

impl Store {
    pub fn open(cluster_file: &Path) -> Result<Self, Failure> {
        let folder = cluster_file.with_file_name(".kubewright");
        let unusable = |error: io::Error| {
            let is_anothers = error.kind() == io::ErrorKind::PermissionDenied && folder.exists();
            let hint = if is_anothers { "; if a run with sudo made it, use chown -R" } else { "" };
            failure!("cannot use {}: {error}{hint}", folder.display())
        };
        let store = Self {
            folder: std::path::absolute(&folder).map_err(unusable)?,
            cluster_file: cluster_file.to_owned(),
        };
        let written_by = store.prepare().map_err(unusable)?;
        if written_by.trim().parse() != Ok(VERSION) {
            let message = format!(
                "{} was written by a newer kubewright; use that one, or move the folder away",
                folder.display()
            );
            return Err(Failure::new(message));
        }
        Ok(store)
    }

    /// Makes the folder if need be, and returns the version in it.
    fn prepare(&self) -> io::Result<String> {
        match fs::DirBuilder::new().mode(0o700).create(&self.folder) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => fs::set_permissions(&self.folder, fs::Permissions::from_mode(0o700))?,
        }
        let version = self.folder.join("version");
        if fs::metadata(&version).is_ok_and(|file| file.len() > 0) {
            return fs::read_to_string(version);
        }
        fs::write(self.folder.join(".gitignore"), "*\n")?;
        fs::write(version, format!("{VERSION}\n"))?;
        Ok(VERSION.to_string())
    }

    pub fn pinned_hosts(&self) -> PathBuf {
        self.folder.join("known_hosts")
    }

    /// Where this process collects a support bundle.
    pub fn support(&self) -> PathBuf {
        self.folder.join(format!("support-{}", std::process::id()))
    }

    pub fn cluster_file(&self) -> &Path {
        &self.cluster_file
    }

    /// Holds backups, and what is taken from a machine that leaves.
    pub fn backups(&self) -> PathBuf {
        self.folder.join("backups")
    }

    pub fn make_backups_folder(&self) -> Result<PathBuf, Failure> {
        let folder = self.backups();
        fs::create_dir_all(&folder)
            .map_err(|error| failure!("cannot make {}: {error}", folder.display()))?;
        Ok(folder)
    }

    pub fn bundle_cache(&self) -> PathBuf {
        self.folder.join("bundle-cache.json")
    }

    /// Several cluster files may share a folder, so what belongs to one carries its name.
    pub fn draft(&self) -> PathBuf {
        let name = self.cluster_file.file_name().unwrap_or_default();
        self.folder.join(name).with_extension("draft.yaml")
    }

    pub fn kubeconfig(&self, cluster: &str) -> PathBuf {
        self.folder.join(format!("{cluster}.kubeconfig"))
    }

    pub fn runs(&self, cluster: &str) -> PathBuf {
        self.folder.join("runs").join(cluster)
    }

    /// Oldest first.
    pub fn past_runs(&self, cluster: &str) -> Vec<LastRun> {
        journal::runs(&self.runs(cluster)).iter().filter_map(|run| journal::summary(run)).collect()
    }

    pub fn last_run(&self, cluster: &str) -> Option<LastRun> {
        journal::runs(&self.runs(cluster)).iter().rev().find_map(|run| journal::summary(run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_private_ignores_itself_and_refuses_a_later_version() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("cluster.yaml");
        let state = Store::open(&file).unwrap().folder;
        assert_eq!(fs::metadata(&state).unwrap().permissions().mode() & 0o777, 0o700);
        assert_eq!(fs::read_to_string(state.join(".gitignore")).unwrap(), "*\n");
        assert!(Store::open(&file).is_ok());
        fs::write(state.join("version"), "2\n").unwrap();
        assert!(Store::open(&file).unwrap_err().message.contains("newer kubewright"));
    }
}
