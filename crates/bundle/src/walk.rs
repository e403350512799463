//! Finds the files under a path.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cache::Stamp;
use crate::{Error, Problem};

pub struct Found {
    pub path: PathBuf,
    /// Device and inode.
    pub identity: (u64, u64),
    pub stamp: Stamp,
    /// Anything else, such as a pipe, must not be opened.
    pub regular: bool,
}

/// Sorted by name. What several links lead to is found once.
pub fn files(root: &Path) -> Result<Vec<Found>, Error> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let metadata = fs::metadata(&path).map_err(|error| match fs::read_link(&path) {
            Ok(target) if error.kind() == io::ErrorKind::NotFound => {
                Problem::BrokenLink(target).at(&path)
            }
            _ => Problem::from(error).at(&path),
        })?;
        let identity = (metadata.dev(), metadata.ino());
        if !seen.insert(identity) {
            continue;
        }
        if metadata.is_dir() {
            let children = children(&path).map_err(|error| Problem::from(error).at(&path))?;
            pending.extend(children.into_iter().rev());
        } else {
            let (stamp, regular) = (Stamp::of(&metadata), metadata.is_file());
            found.push(Found { path, identity, stamp, regular });
        }
    }
    Ok(found)
}

fn children(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut children = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        // Only root can read the lost+found of a mounted disk.
        if !name.as_encoded_bytes().starts_with(b".") && name != "lost+found" {
            children.insert(folder.join(name));
        }
    }
    Ok(children)
}
