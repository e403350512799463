//! What an offline bundle holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Version;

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
