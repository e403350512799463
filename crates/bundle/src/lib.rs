//! Reads and verifies an offline folder: tarballs of apt repositories, image archives and keyrings.
//!
//! Nothing is unpacked. Each file is streamed once, and what it is follows from its content.

mod apt;
mod archive;
mod cache;
mod error;
mod images;
mod keyring;
mod listing;
mod open;
mod reading;
mod reference;
mod stream;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubewright_model::BundleSummary;
use serde::{Deserialize, Serialize};

pub use error::{Error, Problem};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bundle {
    /// In the order of the given paths, then by name. No two have the same `sha256`.
    pub parts: Vec<Part>,
    /// What will not be used, and why. README and dot files pass silently.
    pub skipped: Vec<(PathBuf, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub path: PathBuf,
    /// The file's name, for display. Parts in different folders can share one.
    pub name: String,
    pub bytes: u64,
    /// Of the file, in hex.
    pub sha256: String,
    pub gzip: bool,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Apt { indexes: Vec<Index> },
    Images { images: Vec<Image> },
    Keyring { armored: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    /// Of `Packages` or `Packages.gz` inside the tarball: relative, and empty at the top.
    pub folder: String,
    /// What the `Filename` fields are relative to: `folder` or one of its parents.
    pub base: String,
    /// `InRelease` or `Release.gpg` lies beside it. The signature is not checked here.
    pub signed: bool,
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub architecture: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// As `ctr images import` names it, such as `docker.io/library/busybox:1`.
    pub name: String,
    /// Those of which every layer is present, spelled as Debian does.
    pub architectures: Vec<String>,
}

impl Bundle {
    /// Reads folders, recursively, and single files. Each path must hold at least one part.
    ///
    /// `cache` names a file that remembers what unchanged files hold. It is only ever a shortcut:
    /// failing to read or write it is no error.
    pub fn open(paths: &[PathBuf], cache: Option<&Path>) -> Result<Bundle, Error> {
        open::open(paths, cache)
    }

    pub fn summary(&self) -> BundleSummary {
        let mut summary = BundleSummary::default();
        for part in &self.parts {
            summary.bytes += part.bytes;
            summary.architectures.extend(part.architectures());
            summary.images.extend(part.images().iter().map(|image| image.name.clone()));
            for package in part.packages() {
                let versions = summary.packages.entry(package.name.clone()).or_default();
                versions.insert(package.version.clone());
            }
        }
        summary
    }
}

impl Part {
    /// Of its packages or images, leaving out `all`.
    pub fn architectures(&self) -> BTreeSet<String> {
        let of_packages = self.packages().map(|package| &package.architecture);
        let of_images = self.images().iter().flat_map(|image| &image.architectures);
        of_packages.chain(of_images).filter(|name| *name != "all").cloned().collect()
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        let indexes = match &self.content {
            Content::Apt { indexes } => indexes.as_slice(),
            _ => &[],
        };
        indexes.iter().flat_map(|index| &index.packages)
    }

    pub fn images(&self) -> &[Image] {
        match &self.content {
            Content::Images { images } => images,
            _ => &[],
        }
    }
}
