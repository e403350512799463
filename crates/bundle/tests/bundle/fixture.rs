//! Builds archives, including ones that `tar::Builder` would refuse to write.

use std::io::Write;
use std::{fs, slice};

use flate2::Compression;
use flate2::write::GzEncoder;
use kubewright_bundle::{Bundle, Error};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

#[derive(Clone, Default)]
pub struct Tar(Vec<u8>);

impl Tar {
    pub fn entry(mut self, kind: EntryType, name: &str, target: &str, data: &[u8]) -> Self {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(data.len() as u64);
        header.set_cksum();
        self.0.extend(header.as_bytes());
        self.0.extend(data);
        self.0.resize(self.0.len().next_multiple_of(512), 0);
        self
    }

    pub fn file(self, name: &str, data: impl AsRef<[u8]>) -> Self {
        self.entry(EntryType::Regular, name, "", data.as_ref())
    }

    pub fn symlink(self, name: &str, target: &str) -> Self {
        self.entry(EntryType::Symlink, name, target, b"")
    }

    pub fn bytes(mut self) -> Vec<u8> {
        self.0.extend([0; 1024]);
        self.0
    }
}

pub fn gzip(data: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(data.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn sha256(data: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(data))
}

/// For a package whose content is its own name.
pub fn stanza(name: &str, filename: &str) -> String {
    let architecture = if name.ends_with("-data") { "all" } else { "amd64" };
    format!(
        "Package: {name}\nVersion: 1.33.4-1.1\nArchitecture: {architecture}\n\
         Filename: {filename}\nSize: {}\nSHA256: {}\nDescription: one\n two\n\n",
        name.len(),
        sha256(name)
    )
}

pub fn repo(names: &[&str]) -> Tar {
    let index: String = names.iter().map(|name| stanza(name, &format!("./{name}.deb"))).collect();
    let tar = Tar::default().file("repo/Packages.gz", gzip(index));
    names.iter().fold(tar, |tar, name| tar.file(&format!("repo/{name}.deb"), name))
}

/// Opens one file whose name says nothing about its content.
pub fn open(data: &[u8]) -> Result<Bundle, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("part");
    fs::write(&path, data).unwrap();
    Bundle::open(slice::from_ref(&path), None).inspect_err(|error| assert_eq!(error.path, path))
}

#[track_caller]
pub fn assert_refused(data: &[u8], cause: &str) {
    let message = open(data).unwrap_err().to_string();
    assert!(message.contains("/part: ") && message.contains(cause), "{cause:?} in {message:?}");
}
