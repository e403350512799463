//! The backup file: a gzipped tar of `manifest.json`, the node's files under `files/`, and `etcd.db`.
//! A timer's has `pods/` too, from which the flags that were set by hand are worked out here.

use std::{
    fs::File,
    io::{self, Read, Seek},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use kubewright_node::files::sha256;
use sha2::{Digest, Sha256};

use super::{
    Manifest,
    storage::{self, folder_of},
};
use crate::{
    framework::{jump_host, prelude::*},
    phases::kubeadm::static_pods,
};

const MANIFEST: &str = "manifest.json";
const SNAPSHOT: &str = "etcd.db";
const FILES: &str = "files";
const LARGEST_SMALL_FILE: u64 = 16 << 20;
const HASH_BYTES: u64 = 32;

/// A backup that has been read whole, and matches its manifest.
pub struct Backup {
    pub manifest: Manifest,
    /// By their paths on the node.
    pub(crate) files: BTreeMap<String, Vec<u8>>,
    /// It has no name, so that no plain copy of etcd outlives a killed run.
    pub(crate) snapshot: Arc<File>,
}

fn damaged(why: impl Into<String>) -> io::Error {
    io::Error::other(why.into())
}

/// The SHA-256 of a snapshot, once the hash that etcd appends to it has been checked.
fn checked_hash(snapshot: &mut File) -> io::Result<String> {
    let length = snapshot.metadata()?.len().saturating_sub(HASH_BYTES);
    snapshot.rewind()?;
    let (mut hasher, mut chunk) = (Sha256::new(), vec![0; 1 << 16]);
    let mut data = Read::take(&mut *snapshot, length);
    while let count @ 1.. = data.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
    }
    let mut appended = Vec::new();
    snapshot.read_to_end(&mut appended)?;
    if length == 0 || hasher.clone().finalize()[..] != appended {
        return Err(damaged("the etcd snapshot does not match its own checksum"));
    }
    snapshot.rewind()?;
    Ok(hex::encode(hasher.chain_update(appended).finalize()))
}

/// The file appears only once it has been read back whole, and never replaces another.
pub(super) fn write(
    path: &Path,
    mut manifest: Manifest,
    files: BTreeMap<String, Vec<u8>>,
    mut snapshot: File,
    recipients: &[String],
) -> Outcome {
    let write = move || -> io::Result<()> {
        let named = || files.iter().map(|(path, content)| (format!("{FILES}{path}"), content));
        manifest.files = named().map(|(name, content)| (name, sha256(content))).collect();
        manifest.files.insert(SNAPSHOT.to_owned(), checked_hash(&mut snapshot)?);
        let file = tempfile::tempfile_in(folder_of(path))?;
        let mut tar = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
        let mut add = |name: &str, size: u64, content: &mut dyn Read| {
            let mut header = tar::Header::new_gnu();
            header.set_size(size);
            header.set_mode(0o600);
            header.set_mtime(manifest.created.as_second().unsigned_abs());
            tar.append_data(&mut header, name, content)
        };
        let text = serde_json::to_vec_pretty(&manifest)?;
        add(MANIFEST, text.len() as u64, &mut &text[..])?;
        for (name, content) in named() {
            add(&name, content.len() as u64, &mut &content[..])?;
        }
        add(SNAPSHOT, snapshot.metadata()?.len(), &mut snapshot)?;
        drop(snapshot);
        let mut file = tar.into_inner()?.finish()?;
        file.rewind()?;
        read(&file, folder_of(path))?;
        storage::save(file, path, recipients)
    };
    write().map_err(|error| jump_host::unwritable(path, &error))
}

fn manifest_from(text: &[u8]) -> io::Result<Manifest> {
    let document: Value = serde_json::from_slice(text)?;
    if document["format"].as_u64().is_some_and(|format| format > Manifest::FORMAT.into()) {
        return Err(damaged("a newer kubewright wrote it; use that one"));
    }
    Ok(serde_json::from_value(document)?)
}

pub(crate) fn read(content: impl Read, scratch: &Path) -> io::Result<Backup> {
    let mut tar = tar::Archive::new(GzDecoder::new(content));
    let (mut manifest, mut snapshot) = (None, tempfile::tempfile_in(scratch)?);
    let (mut files, mut hashes, mut pods) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for entry in tar.entries()? {
        let mut entry = entry?;
        let name = entry.path()?.to_string_lossy().into_owned();
        if name == SNAPSHOT {
            if let Some(lack) = jump_host::lack_of_room(scratch, entry.size()) {
                return Err(io::Error::new(io::ErrorKind::StorageFull, lack));
            }
            io::copy(&mut entry, &mut snapshot)?;
            hashes.insert(name, checked_hash(&mut snapshot)?);
            continue;
        }
        let mut content = Vec::new();
        entry.take(LARGEST_SMALL_FILE).read_to_end(&mut content)?;
        if manifest.is_none() && name != MANIFEST {
            break;
        } else if name == MANIFEST {
            manifest = Some(manifest_from(&content)?);
        } else if let Some(path) = name.strip_prefix(FILES) {
            hashes.insert(name.clone(), sha256(&content));
            files.insert(path.to_owned(), content);
        } else if let Some(path) = name.strip_prefix("pods/") {
            pods.insert(path.to_owned(), String::from_utf8_lossy(&content).into_owned());
        }
    }
    let mut manifest = manifest.ok_or_else(|| damaged("it is not a kubewright backup"))?;
    manifest.hand_edits = manifest.hand_edits.or_else(|| static_pods::patch_from(&pods));
    // gzip's own checksum, which covers the manifest too, comes after the archive's end.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    let names: Vec<&str> =
        manifest.files.keys().chain(hashes.keys()).map(String::as_str).chain([SNAPSHOT]).collect();
    let is_wrong =
        |name: &&str| hashes.get(*name).is_none_or(|hash| manifest.files.get(*name) != Some(hash));
    if let Some(name) = names.into_iter().find(is_wrong) {
        return Err(damaged(format!("{name} is missing or has been altered")));
    }
    Ok(Backup { manifest, files, snapshot: snapshot.into() })
}

impl Backup {
    /// The snapshot is unpacked in the folder `scratch` for as long as the backup is open. `keys` are the
    /// private keys that may open an encrypted one.
    pub async fn open(
        path: &Path,
        scratch: &Path,
        keys: &[PathBuf],
        reporter: &Reporter,
    ) -> Result<Self, Failure> {
        let open = async {
            let (content, scratch) =
                (storage::open(path, keys, reporter).await?, scratch.to_owned());
            tokio::task::spawn_blocking(move || read(content, &scratch)).await?
        };
        open.await.map_err(|error| failure!("cannot use the backup {}: {error}", path.display()))
    }

    /// The SHA-256 of the cluster's CA certificate, as nodes report it.
    pub fn ca(&self) -> Option<String> {
        self.files.get("/etc/kubernetes/pki/ca.crt").map(|certificate| sha256(certificate))
    }

    /// Tells this backup from any other.
    pub(crate) fn snapshot_hash(&self) -> &str {
        self.manifest.files.get(SNAPSHOT).map_or("", String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Write, os::unix::fs::PermissionsExt};

    use secrecy::ExposeSecret;

    use super::*;
    use crate::framework::run_context::fixture;

    const CA: &str = "/etc/kubernetes/pki/ca.crt";

    fn save(path: &Path, snapshot: &[u8], format: u32) -> Outcome {
        save_for(&[], path, snapshot, format)
    }

    fn save_for(recipients: &[String], path: &Path, snapshot: &[u8], format: u32) -> Outcome {
        let (cluster, survey) = fixture::fresh();
        let manifest = Manifest::of(&cluster, &survey, None, jiff::Timestamp::UNIX_EPOCH);
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(snapshot).unwrap();
        write(
            path,
            Manifest { format, ..manifest },
            [(CA.into(), b"ca".into())].into(),
            file,
            recipients,
        )
    }

    fn snapshot() -> Vec<u8> {
        [&b"data"[..], &Sha256::digest(b"data")].concat()
    }

    #[test]
    fn is_private_opens_whole_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("b");
        save(&path, &snapshot(), 1).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(save(&path, &snapshot(), 1).unwrap_err().message.contains("exists"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        let backup = read(File::open(&path).unwrap(), folder.path()).unwrap();
        assert_eq!(backup.files[CA], b"ca");
        let mut unpacked = Vec::new();
        (&*backup.snapshot).read_to_end(&mut unpacked).unwrap();
        assert_eq!(unpacked, snapshot());
        assert_eq!(backup.manifest.misfits(&fixture::fresh().0), [""; 0]);
    }

    #[tokio::test]
    async fn an_encrypted_backup_opens_only_with_a_recipients_key() {
        let folder = tempfile::tempdir().unwrap();
        let [path, age_key, stranger, ssh_key] =
            ["b", "age", "other", "ssh"].map(|n| folder.path().join(n));
        let generate = |file: &Path| {
            let identity = age::pq::Identity::generate();
            fs::write(file, identity.to_string().expose_secret()).unwrap();
            identity.to_public().to_string()
        };
        generate(&stranger);
        let recipients = [
            generate(&age_key),
            kubewright_node::ssh::ensure_key(&ssh_key, kubewright_node::ssh::KeyKind::Ed25519)
                .unwrap(),
        ];
        let reporter = fixture::reporter();
        for (recipient, key) in recipients.into_iter().zip([age_key, ssh_key]) {
            fs::remove_file(&path).ok();
            save_for(&[recipient], &path, &snapshot(), 1).unwrap();
            assert!(read(File::open(&path).unwrap(), folder.path()).is_err());
            let backup =
                Backup::open(&path, folder.path(), &[stranger.clone(), key], &reporter).await;
            assert_eq!(backup.unwrap().files[CA], b"ca");
        }
        let refusal =
            Backup::open(&path, folder.path(), &[stranger], &reporter).await.err().unwrap();
        assert!(refusal.message.contains("--identity"), "{refusal}");
    }

    #[test]
    fn a_cut_snapshot_or_a_later_format_never_becomes_a_backup() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("b");
        assert!(save(&path, &snapshot()[..35], 1).unwrap_err().message.contains("checksum"));
        assert!(save(&path, &snapshot(), 2).unwrap_err().message.contains("newer kubewright"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }

    #[test]
    fn any_cut_and_any_flipped_byte_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("b");
        save(&path, &snapshot(), 1).unwrap();
        let whole = fs::read(&path).unwrap();
        let opens = |bytes: &[u8]| read(bytes, folder.path()).is_ok();
        // The first ten bytes are gzip's header, most of which means nothing.
        for at in (10..whole.len()).step_by(7) {
            let mut flipped = whole.clone();
            flipped[at] ^= 0xff;
            assert!(!opens(&flipped) && !opens(&whole[..at]), "byte {at}");
        }
    }
}
