//! Reads `docker save` and OCI archives as containerd does, and checks that each image is whole.

use std::collections::{BTreeMap, BTreeSet};

use oci_client::manifest::{ImageIndexEntry, OciImageIndex, OciImageManifest, OciManifest};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Problem,
    content::{Content, Image, Stored, Variant},
    error::printable,
    listing::{Body, File, Listing},
    reference,
    verdict::{Unused, Verdict},
};

pub const LAYOUT: &str = r#"{"imageLayoutVersion":"1.0.0"}"#;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    architecture: String,
    os: String,
    rootfs: RootFs,
}

#[derive(Default, Deserialize)]
struct RootFs {
    diff_ids: Option<Vec<String>>,
}

type Variants = BTreeMap<String, Variant>;

#[derive(Default)]
struct Found {
    images: BTreeMap<String, Variants>,
    unused: Unused,
}

/// `None` if the tarball is no image archive.
pub fn read(listing: &Listing) -> Result<Option<Verdict>, Problem> {
    // Docker 25 and later write both formats into one archive; containerd prefers OCI.
    let found = if listing.file("oci-layout").is_some() {
        check_blobs(listing)?;
        read_oci(listing)?
    } else if let Ok(saved) = json::<Vec<Saved>>(listing, "manifest.json") {
        check_blobs(listing)?;
        read_docker(listing, &saved)?
    } else if listing.file("manifest.json").is_some() && listing.file("repositories").is_some() {
        return Err(Problem::Corrupt("its manifest.json cannot be parsed".into()));
    } else {
        return Ok(None);
    };
    if found.images.is_empty() {
        let why = "no image in it has a full name, as happens when saving by ID or by a bare tag";
        return Err(Problem::Images(why.into()));
    }
    let images =
        found.images.into_iter().map(|(name, variants)| Image { name, variants }).collect();
    Ok(Some(Verdict::Use(Content::Images { images }, found.unused)))
}

/// An image's entry in an OCI archive's `index.json`.
pub fn entry(name: &str, media_type: &str, sha256: &str, size: u64) -> Value {
    let annotations =
        json!({ "io.containerd.image.name": name, "org.opencontainers.image.ref.name": name });
    json!({ "mediaType": media_type, "digest": format!("sha256:{sha256}"), "size": size, "annotations": annotations })
}

/// For each kind of archive that these images need: the files, by name, that make one out of `blobs/sha256/`.
pub fn import_index(images: &[(&str, &Variant)]) -> Vec<Vec<(&'static str, String)>> {
    let (mut oci, mut saved) = (Vec::new(), Vec::new());
    for (name, Variant { media_type, files }) in images {
        let Some((first, layers)) = files.split_first() else { continue };
        let path = |file: &Stored| format!("blobs/sha256/{}", file.sha256);
        match media_type {
            Some(media_type) => oci.push(entry(name, media_type, &first.sha256, first.size)),
            None => saved.push(json!({ "Config": path(first), "RepoTags": [name], "Layers": Vec::from_iter(layers.iter().map(path)) })),
        }
    }
    let index = json!({ "schemaVersion": 2, "manifests": oci }).to_string();
    let oci =
        (!oci.is_empty()).then(|| vec![("oci-layout", LAYOUT.to_owned()), ("index.json", index)]);
    let saved =
        (!saved.is_empty()).then(|| vec![("manifest.json", Value::from(saved).to_string())]);
    oci.into_iter().chain(saved).collect()
}

/// Files that are named after their digest must have it.
fn check_blobs(listing: &Listing) -> Result<(), Problem> {
    for (path, file) in listing.files() {
        let digest = (path.strip_prefix("blobs/sha256/"))
            .or(path.strip_prefix("sha256:"))
            .or(path.strip_suffix(".json"))
            .filter(|name| name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit()));
        if digest.is_some_and(|name| name != file.sha256) || matches!(file.body, Body::Damaged) {
            return Err(altered(path));
        }
    }
    Ok(())
}

fn read_docker(listing: &Listing, saved: &[Saved]) -> Result<Found, Problem> {
    let mut found = Found::default();
    for image in saved {
        let config: Config = json(listing, &image.config)?;
        let mut digests = config.rootfs.diff_ids.iter().flatten();
        let mut files = vec![member(listing, &image.config)?.stored_at(&image.config)];
        for path in image.layers.iter().flatten() {
            let layer = member(listing, path)?;
            let digest = digests.next().and_then(|digest| digest.strip_prefix("sha256:"));
            if matches!(layer.body, Body::Tar) && digest != Some(&layer.sha256) {
                return Err(altered(path));
            }
            files.push(layer.stored_at(path));
        }
        let variant = Variant { media_type: None, files };
        let tags = image.repo_tags.as_deref().unwrap_or_default();
        if tags.is_empty() {
            found.unnamed(&image.config);
        }
        for tag in tags {
            let name = reference::full_name(tag)
                .ok_or_else(|| Problem::Images(format!("{tag:?} is not an image name")))?;
            let variants = config.linux_architecture().map(|name| (name, variant.clone()));
            found.add(name, variants.into_iter().collect())?;
        }
    }
    Ok(found)
}

fn read_oci(listing: &Listing) -> Result<Found, Problem> {
    let mut found = Found::default();
    for entry in json::<OciImageIndex>(listing, "index.json")?.manifests {
        match entry.annotations.as_ref().and_then(reference::of_annotations) {
            Some(name) => found.add(name, whole_platforms(listing, &entry)?)?,
            None => found.unnamed(&blob_path(&entry.digest)),
        }
    }
    Ok(found)
}

/// An export of one platform keeps the index of them all, so only what is present counts.
fn whole_platforms(listing: &Listing, top: &ImageIndexEntry) -> Result<Variants, Problem> {
    let stored = |path: String| listing.file(&path).map(|file| file.stored_at(&path));
    // Each document comes with the indexes that lead to it.
    let mut pending: Vec<(String, Vec<Stored>)> = vec![(blob_path(&top.digest), Vec::new())];
    let (mut seen, mut variants) = (BTreeSet::new(), Variants::new());
    while let Some((path, mut files)) = pending.pop() {
        let Some(file) = stored(path.clone()).filter(|_| seen.insert(path.clone())) else {
            continue;
        };
        files.push(file);
        let OciImageManifest { config, layers, .. } = match json(listing, &path)? {
            OciManifest::Image(manifest) => manifest,
            OciManifest::ImageIndex(index) => {
                pending.extend(
                    index.manifests.iter().map(|it| (blob_path(&it.digest), files.clone())),
                );
                continue;
            }
        };
        let blobs = [&config].into_iter().chain(&layers);
        if let Some(blobs) =
            blobs.map(|blob| stored(blob_path(&blob.digest))).collect::<Option<Vec<_>>>()
            && let Some(architecture) =
                json::<Config>(listing, &blob_path(&config.digest))?.linux_architecture()
        {
            files.extend(blobs);
            // An index's first entry is taken last, and wins.
            variants
                .insert(architecture, Variant { media_type: Some(top.media_type.clone()), files });
        }
    }
    Ok(variants)
}

impl Found {
    fn add(&mut self, name: String, variants: Variants) -> Result<(), Problem> {
        if variants.is_empty() {
            return Err(Problem::Images(format!("{name} is not whole for any Linux platform")));
        }
        self.images.entry(name).or_default().extend(variants);
        Ok(())
    }

    fn unnamed(&mut self, path: &str) {
        // A leading slash would replace the archive's own path when the two are joined.
        let why = "an image without a full name, so no pod can ask for it";
        self.unused.push((path.trim_start_matches('/').into(), why.into()));
    }
}

fn blob_path(digest: &str) -> String {
    format!("blobs/{}", digest.replacen(':', "/", 1))
}

impl Config {
    /// `None` for Windows images and for attestations, whose OS is `unknown`.
    fn linux_architecture(&self) -> Option<String> {
        let debian = match self.architecture.as_str() {
            "" => return None,
            "386" => "i386",
            "arm" => "armhf",
            "ppc64le" => "ppc64el",
            same => same,
        };
        (self.os == "linux").then(|| printable(debian))
    }
}

fn member<'a>(listing: &'a Listing, path: &str) -> Result<&'a File, Problem> {
    listing.file(path).ok_or_else(|| Problem::Images(format!("{path:?} is missing")))
}

fn json<T: DeserializeOwned>(listing: &Listing, path: &str) -> Result<T, Problem> {
    let Body::Json(data) = &member(listing, path)?.body else {
        return Err(Problem::Images(format!("{path:?} is not JSON of at most 4 MiB")));
    };
    serde_json::from_slice(data).map_err(|error| Problem::Images(format!("{path:?}: {error}")))
}

fn altered(path: &str) -> Problem {
    Problem::Corrupt(format!("{path:?} does not match its checksum"))
}
