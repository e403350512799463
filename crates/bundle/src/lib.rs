//! Builds, reads and verifies offline bundles. It also reads folders that were made by hand: tarballs
//! of apt repositories, image archives and keyrings.
//!
//! Nothing is unpacked. Each file is streamed once, and what it is follows from its content.

mod apt;
mod archive;
pub mod build;
mod cache;
mod endpoint;
mod error;
mod images;
mod keyring;
mod listing;
mod manifest;
pub mod needs;
mod open;
mod pack;
mod reading;
mod reference;
mod secret;
mod stream;
mod unmet;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kubewright_model::{BundleSummary, Target, Version};
use serde::{Deserialize, Serialize};

pub use apt::place_of;
pub use endpoint::Endpoint;
pub use error::{Error, Problem};
pub use images::import_index;
pub use manifest::{FORMAT, Label, MANIFEST};
pub use pack::Parcel;
pub use reference::{full_name, split_name};
pub use secret::{Login, proxy_url};
pub use unmet::Unmet;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bundle {
    /// In the order of the given paths, then by name. No two have the same `sha256`.
    pub parts: Vec<Part>,
    /// What will not be used, and why. README and dot files pass silently.
    pub skipped: Vec<(PathBuf, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// A file, or the folder of a built bundle.
    pub path: PathBuf,
    /// The file's name, for display. Parts in different folders can share one.
    pub name: String,
    pub bytes: u64,
    /// Of the file, or of a built bundle's manifest, in hex.
    pub sha256: String,
    pub gzip: bool,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Apt {
        indexes: Vec<Index>,
    },
    Images {
        images: Vec<Image>,
    },
    Keyring {
        armored: bool,
    },
    /// `digest` is the manifest's SHA-256.
    Built {
        label: Box<Label>,
        digest: String,
        indexes: Vec<Index>,
        images: Vec<Image>,
    },
}

/// A file inside a part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    /// Relative, without `..`.
    pub path: String,
    pub size: u64,
    pub sha256: String,
    /// Where a tarball has its content, which for a link is under another name.
    entry: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    /// Of `Packages` or `Packages.gz` inside the tarball: relative, and empty at the top.
    pub folder: String,
    /// What the `Filename` fields are relative to: `folder` or one of its parents.
    pub base: String,
    /// `InRelease` or `Release.gpg` lies beside it. The signature is not checked here.
    pub signed: bool,
    /// The index itself, with its release files and signatures.
    pub files: Vec<Stored>,
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub architecture: String,
    pub installed_kb: u64,
    /// The lines of its entry that tell apt what it needs, provides and conflicts with.
    pub relations: String,
    pub file: Stored,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// As `ctr images import` names it, such as `docker.io/library/busybox:1`.
    pub name: String,
    /// By architecture, spelled as Debian does: those of which every layer is present.
    pub variants: BTreeMap<String, Variant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// Of the first file, in an OCI archive. `docker save` has none: its first file is the
    /// configuration, and the others are the layers in order.
    pub media_type: Option<String>,
    pub files: Vec<Stored>,
}

impl Bundle {
    /// Reads folders, recursively, and single files. Each path must hold at least one part.
    ///
    /// `cache` names a file that remembers what unchanged files hold. It is only ever a shortcut:
    /// failing to read or write it is no error.
    pub fn open(paths: &[PathBuf], cache: Option<&Path>) -> Result<Bundle, Error> {
        open::open(paths, cache)
    }

    /// The parts that can serve a node. Of bundles built for several versions, the cluster's own wins.
    pub fn parts_for(&self, node: &Target, kubernetes: Version) -> Vec<&Part> {
        let fits = |part: &&Part| match part.label() {
            Some(label) => label.target == *node,
            None => {
                let architectures = part.architectures();
                architectures.is_empty() || architectures.contains(&node.architecture)
            }
        };
        let mut parts: Vec<&Part> = self.parts.iter().filter(fits).collect();
        let version = |part: &Part| part.label().map(|label| label.kubernetes);
        if parts.iter().any(|part| version(part) == Some(kubernetes)) {
            parts.retain(|part| version(part).is_none_or(|version| version == kubernetes));
        }
        parts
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
        let of_images = self.images().iter().flat_map(|image| image.variants.keys());
        of_packages.chain(of_images).filter(|name| *name != "all").cloned().collect()
    }

    /// `None` for a part that was made by hand.
    pub fn label(&self) -> Option<&Label> {
        match &self.content {
            Content::Built { label, .. } => Some(label),
            _ => None,
        }
    }

    pub fn indexes(&self) -> &[Index] {
        match &self.content {
            Content::Apt { indexes } | Content::Built { indexes, .. } => indexes,
            _ => &[],
        }
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.indexes().iter().flat_map(|index| &index.packages)
    }

    pub fn images(&self) -> &[Image] {
        match &self.content {
            Content::Images { images } | Content::Built { images, .. } => images,
            _ => &[],
        }
    }
}

impl Package {
    /// An index entry that is enough for apt to plan with.
    pub fn entry(&self) -> String {
        let Self { name, version, architecture, relations, file, .. } = self;
        format!(
            "Package: {name}\nVersion: {version}\nArchitecture: {architecture}\n{relations}\
             Filename: {}.deb\nSize: {}\n\n",
            file.sha256, file.size
        )
    }
}
