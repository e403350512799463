//! What an offline bundle holds, and what it lacks.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::{Facts, Platform, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BundleSummary {
    /// Each package's versions.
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
    /// The name of its [`Platform`], such as `debian-12`.
    pub os: String,
    pub architecture: String,
}

impl Target {
    pub fn of(facts: &Facts) -> Self {
        let unknown = || format!("{}-{}", facts.os.id, facts.os.version);
        let os = Platform::of(&facts.os).map_or_else(unknown, |platform| platform.name.to_owned());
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
        /// The node can reach a package source of its own.
        has_own_source: bool,
    },
    /// All the packages are there, and still cannot, or should not, be installed.
    Installation {
        why: String,
        output: Vec<String>,
    },
    /// These hand-made RPMs come with no key that rpm takes.
    Unsigned(Vec<PathBuf>),
    Images(Vec<MissingImage>),
    Room {
        folder: String,
        needed_mb: u64,
        free_mb: u64,
    },
    /// The check itself failed.
    Unknown(String),
}

/// A package to install.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedPackage {
    pub name: String,
    /// Any revision of this upstream version will do. None for the newest.
    pub version: Option<Version>,
    /// The newest whose version starts with this number.
    pub series: Option<u32>,
}

impl WantedPackage {
    pub fn any(name: &str) -> Self {
        Self { name: name.to_owned(), version: None, series: None }
    }

    pub fn exactly(name: &str, version: Version) -> Self {
        Self { version: Some(version), ..Self::any(name) }
    }

    pub fn of_series(name: &str, series: u32) -> Self {
        Self { series: Some(series), ..Self::any(name) }
    }

    /// With a pattern for its version, which follows `=` for apt and `-` for dnf.
    pub fn spelt_with(&self, separator: char) -> String {
        let exact = self.version.map(|version| format!("{separator}{version}-*"));
        let pattern = exact.or(self.series.map(|series| format!("{separator}{series}.*")));
        format!("{}{}", self.name, pattern.unwrap_or_default())
    }
}

impl fmt::Display for WantedPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.series.iter().try_for_each(|series| write!(f, "={series}.*"))?;
        self.version.iter().try_for_each(|version| write!(f, "={version}"))
    }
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
