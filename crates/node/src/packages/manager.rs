//! What a family of systems must supply, so that the steps can install packages on it.

use std::collections::BTreeMap;

use kubewright_model::{Failure, PackageRepository, WantedPackage};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

use crate::{Script, files::File};

/// What is escaped where a path becomes a URL.
pub(super) const IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');

/// kubewright keeps sources and indexes of its own. The node's are never edited, and cannot hang an offline install.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sources {
    Ours,
    /// Ours and the node's, except installation discs.
    WithTheNodes,
    /// For what ours cannot be reached without.
    TheNodes,
}

impl Sources {
    /// As the scripts take it.
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Ours => "ours",
            Self::WithTheNodes => "all",
            Self::TheNodes => "own",
        }
    }
}

pub enum Source {
    Remote {
        repository: PackageRepository,
        keyring: Option<String>,
    },
    /// The index is in the folder `index` under `base`. With no keyrings it is trusted as it is.
    Local {
        base: String,
        index: String,
        keyrings: Vec<String>,
        /// It describes its modules, as an installation disc of Enterprise Linux 8 does.
        has_modules: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Simulation {
    Possible {
        installs: Vec<String>,
        removes: Vec<String>,
        /// It would bring in the C library of another OS release.
        changes_release: bool,
    },
    Impossible(Failure),
}

#[derive(Clone, Copy)]
pub enum PackageCommand<'a> {
    ListInstalled,
    /// Succeeds if all are.
    IsHeld(&'a [&'a str]),
    /// These two skip packages that are not installed.
    Hold(&'a [&'a str]),
    Unhold(&'a [&'a str]),
    /// Through the package manager's own proxy.
    FetchKey {
        url: &'a str,
        path: &'a str,
    },
    /// Succeeds if the source list has been read as it is now.
    IsIndexed(Sources),
    /// Fails if one of ours does. What is wrong with the node's own is told when a package is then missing.
    Update(Sources),
    /// Prints `NAME VERSION` for all that there is of these, each one's preferred version first.
    ListVersions(Sources, &'a [&'a str]),
    Simulate(Sources, &'a [WantedPackage]),
    /// With no source but this text of an index. Leaves no trace.
    SimulateFrom(&'a str, &'a [WantedPackage]),
    ListDownloads(Sources, &'a [WantedPackage]),
    Install(Sources, &'a [WantedPackage]),
    /// These two take no notice of holds. `Replace` starts and stops no service.
    SimulateReplace(Sources, &'a [WantedPackage]),
    Replace(Sources, &'a [WantedPackage]),
    /// These three take the node's own sources, after an `Update` of those, and leave held packages alone. The first
    /// fails if there is no such source, or one did not answer.
    SimulateUpgrade,
    DownloadUpgrade,
    /// Keeps the configuration files that were changed.
    Upgrade,
    /// Prints the URIs of the node's own sources, and `proxy` if they are reached through one.
    ListOwnSources,
    /// Prints the source lists that the Ansible playbook wrote.
    ListPlaybookSources,
    FinishInterrupted,
    /// Comments out the installation discs in this source list.
    DisableDiscs(&'a str),
}

pub trait PackageManager: Sync {
    fn script(&self, command: PackageCommand<'_>) -> Script;

    /// Reads what `ListInstalled` printed: versions, by package.
    fn installed(&self, output: &str) -> BTreeMap<String, String>;

    /// Reads what a simulation that succeeded printed.
    fn simulation(&self, output: &str) -> Simulation;

    /// Reads what `ListDownloads` printed: the paths of the files that are on the node.
    fn local_files(&self, output: &str) -> Vec<String>;

    fn source_list(&self, sources: &[Source]) -> File;

    fn keyring_path(&self, sha256: &str, armored: bool) -> String;

    /// Where a node keeps the bundle's repositories.
    fn bundle_folder(&self) -> &'static str;
}
