//! Remembers what files held, for as long as they stay unchanged.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{self, Path};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::reading::Reading;
use crate::walk::{self, Found};

/// Raise this whenever a file could read differently, or a new check could refuse it.
const VERSION: u32 = 2;
/// The coarsest timestamps in use, FAT's, in seconds.
const CLOCK_TICK: u64 = 2;

#[derive(Clone, Copy, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    inode: u64,
    mtime: (i64, i64),
    ctime: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.size(),
            inode: metadata.ino(),
            mtime: (metadata.mtime(), metadata.mtime_nsec()),
            ctime: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// One stamp for two files, which changes when either does.
    pub fn and(self, other: Self) -> Self {
        let mut hasher = DefaultHasher::new();
        (self, other).hash(&mut hasher);
        let (size, ctime) = (self.size + other.size, self.ctime.max(other.ctime));
        Self { size, inode: hasher.finish(), mtime: self.mtime, ctime }
    }

    pub fn still_fits(&self, path: &Path) -> bool {
        walk::files(path).is_ok_and(|found| matches!(&found[..], [file] if file.stamp == *self))
    }

    /// A file written within the current tick could be written again and keep its stamp.
    fn settled_at(&self, time: SystemTime) -> bool {
        let now = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        now.abs_diff(self.ctime.0.unsigned_abs()) >= CLOCK_TICK
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    version: u32,
    files: BTreeMap<String, (Stamp, Reading)>,
    #[serde(skip)]
    changed: bool,
}

impl Cache {
    pub fn load(path: &Path) -> Self {
        let stored = fs::read(path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        stored.filter(|cache: &Self| cache.version == VERSION).unwrap_or_default()
    }

    pub fn get(&self, file: &Found) -> Option<Reading> {
        let (stamp, reading) = self.files.get(&key(&file.path))?;
        (*stamp == file.stamp).then(|| reading.clone())
    }

    pub fn put(&mut self, file: &Found, reading: &Reading, read_at: SystemTime) {
        if file.stamp.settled_at(read_at) {
            self.files.insert(key(&file.path), (file.stamp, reading.clone()));
            self.changed = true;
        }
    }

    pub fn save(mut self, path: &Path) -> io::Result<()> {
        if !self.changed {
            return Ok(());
        }
        self.version = VERSION;
        self.files.retain(|file, (stamp, _)| stamp.still_fits(Path::new(file)));
        let path = path::absolute(path)?;
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(&self)?)?;
        file.persist(&path)?;
        Ok(())
    }
}

fn key(path: &Path) -> String {
    path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}
