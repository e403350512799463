//! What an offline bundle holds, and what it lacks.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::{Facts, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BundleSummary {
    /// Each package's Debian versions.
    pub packages: BTreeMap<String, BTreeSet<String>>,
    /// Of the packages and images, leaving out `all`.
    pub architectures: BTreeSet<String>,
    pub images: BTreeSet<String>,
    pub bytes: u64,
}

impl BundleSummary {
    /// The versions of which kubeadm, kubelet and kubectl are all here, newest first.
    pub fn kubernetes_versions(&self) -> Vec<Version> {
        let versions = |package: &str| -> BTreeSet<Version> {
            self.packages
                .get(package)
                .into_iter()
                .flatten()
                .filter_map(|text| Version::of_package(text))
                .collect()
        };
        let complete = &(&versions("kubeadm") & &versions("kubelet")) & &versions("kubectl");
        complete.into_iter().rev().collect()
    }
}

/// The kind of machine that a bundle is built for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    /// `ID` and `VERSION_ID` of os-release, such as `debian-12`.
    pub os: String,
    pub architecture: String,
}

impl Target {
    pub fn of(facts: &Facts) -> Self {
        let os = format!("{}-{}", facts.os.id, facts.os.version);
        Self { os, architecture: facts.architecture.clone() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.os, self.architecture)
    }
}

/// What the sources lack for one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SupplyProblem {
    pub node: String,
    pub target: Target,
    /// The node is in the cluster already.
    pub is_member: bool,
    /// The built bundle that serves this node, which building again would complete.
    pub bundle: Option<PathBuf>,
    pub kind: SupplyProblemKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SupplyProblemKind {
    /// No packages are for this OS release, only for these machines.
    Release {
        built_for: BTreeSet<Target>,
    },
    Packages {
        missing: Vec<MissingPackage>,
        /// The node can reach an apt source of its own.
        has_own_source: bool,
    },
    /// apt has all the packages, and still could not, or should not, install them.
    Installation {
        why: String,
        output: Vec<String>,
    },
    Images(Vec<MissingImage>),
    Room {
        needed_mb: u64,
        free_mb: u64,
    },
    /// The check itself failed.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingPackage {
    pub name: String,
    /// Such as `>= 1.2`; empty for any.
    pub version: String,
    /// None if the cluster itself asks for it.
    pub needed_by: Option<String>,
}

impl fmt::Display for MissingPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if !self.version.is_empty() {
            write!(f, " ({})", self.version)?;
        }
        self.needed_by.iter().try_for_each(|owner| write!(f, ", which {owner} needs"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingImage {
    pub name: String,
    /// The bundle holds it, but under this other name.
    pub bundled_as: Option<String>,
    pub obstacle: Obstacle,
    /// What the registry, or the attempt to reach it, said.
    pub detail: String,
}

/// Why a node cannot pull an image, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Denied,
    Untrusted,
    PlainHttp,
    Absent,
    Unreachable,
}

/// The release that containerd's makers recommend for this Kubernetes, if `containerd` is older.
pub fn better_containerd(kubernetes: Version, containerd: Version) -> Option<Version> {
    let oldest: &[(u32, u32, u32)] = match kubernetes.minor {
        ..=30 => &[(1, 6, 28), (1, 7, 13), (2, 0, 0)],
        31 => &[(1, 6, 34), (1, 7, 20), (2, 0, 0)],
        32 => &[(1, 6, 36), (1, 7, 24), (2, 0, 1)],
        33 => &[(1, 6, 36), (1, 7, 24), (2, 0, 4)],
        34 => &[(1, 6, 39), (1, 7, 28), (2, 0, 6), (2, 1, 3)],
        35 => &[(1, 7, 28), (2, 1, 5), (2, 2, 0)],
        36.. => &[(2, 2, 0)],
    };
    let (major, minor, patch) =
        *oldest.iter().find(|least| (least.0, least.1) >= (containerd.major, containerd.minor))?;
    Some(Version::new(major, minor, patch)).filter(|least| containerd < *least)
}
