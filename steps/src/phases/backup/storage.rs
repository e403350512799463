//! How archives that hold keys are kept on the jump host: private, whole, and encrypted if the file says to whom.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Seek},
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
};

use age::{DecryptError, Decryptor, Encryptor, Identity, IdentityFile, Recipient, pq, ssh, x25519};
use kubewright_model::{Answer, Question, SecretKind};
use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::NamedTempFile;

use crate::framework::prelude::*;

const PARTIAL: &str = ".kubewright-partial-";
const AGE_HEADER: &[u8] = b"age-encryption.org/";

/// Such as `lab-20260101T120000Z-before-upgrade.tar.gz`.
pub fn dated_name(cluster: &Cluster, label: &str, time: Timestamp) -> String {
    let extension = if cluster.backup_recipients.is_empty() { "tar.gz" } else { "tar.gz.age" };
    format!("{}-{}-{label}.{extension}", cluster.name, time.strftime("%Y%m%dT%H%M%SZ"))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[expect(deprecated, reason = "the admin chooses the kind of key, and these are what most have")]
fn recipient(key: &str) -> io::Result<Box<dyn Recipient>> {
    match (
        key.parse::<pq::Recipient>(),
        key.parse::<x25519::Recipient>(),
        key.parse::<ssh::Recipient>(),
    ) {
        (Ok(recipient), ..) => Ok(Box::new(recipient)),
        (_, Ok(recipient), _) => Ok(Box::new(recipient)),
        (.., Ok(recipient)) => Ok(Box::new(recipient)),
        _ => Err(io::Error::other("one of backups.recipients is not a public key")),
    }
}

/// Gives a name to `content`, an unnamed file in the same folder. It appears only whole, and replaces no other.
pub(crate) fn save(mut content: File, path: &Path, recipients: &[String]) -> io::Result<()> {
    let folder = folder_of(path);
    remove_partial_files(folder);
    if !recipients.is_empty() {
        let recipients =
            recipients.iter().map(|key| recipient(key)).collect::<io::Result<Vec<_>>>()?;
        let encryptor = Encryptor::with_recipients(recipients.iter().map(Box::as_ref));
        let mut output =
            encryptor.map_err(io::Error::other)?.wrap_output(tempfile::tempfile_in(folder)?)?;
        content.rewind()?;
        io::copy(&mut content, &mut output)?;
        content = output.finish()?;
    }
    content.set_permissions(Permissions::from_mode(0o600)).ok();
    content.sync_all()?;
    let own = format!("/proc/self/fd/{}", content.as_raw_fd());
    if linkat(CWD, own, CWD, path, AtFlags::SYMLINK_FOLLOW).is_err() {
        // NFS and FAT cannot name an open file.
        let mut file = NamedTempFile::with_prefix_in(PARTIAL, folder)?;
        file.as_file().lock().ok();
        content.rewind()?;
        io::copy(&mut content, &mut file)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map_err(|error| error.error)?;
    }
    File::open(folder)?.sync_all()
}

/// Removes what a killed `save` has left. One that is running holds a lock on its file.
pub fn remove_partial_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_partial = entry.file_name().to_string_lossy().starts_with(PARTIAL);
        if is_partial && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

type Identities = Vec<Box<dyn Identity + Send + Sync>>;

/// The keys in an age or SSH key file. None if its passphrase is not given.
async fn identities(path: &Path, reporter: &Reporter) -> io::Result<Identities> {
    let text = std::fs::read(path)?;
    let key = match ssh::Identity::from_buffer(&text[..], None) {
        Err(_) => {
            return IdentityFile::from_buffer(&text[..])?
                .into_identities()
                .map_err(io::Error::other);
        }
        Ok(ssh::Identity::Encrypted(key)) => key,
        Ok(identity) => return Ok(vec![Box::new(identity)]),
    };
    for retry in [false, true, true] {
        let subject = path.display().to_string();
        let prompt = format!("The passphrase of {subject}, to open the backup:");
        let question = Question::Secret {
            secret: SecretKind::Passphrase,
            subject,
            prompt,
            echo: false,
            retry,
        };
        let Answer::Secret(passphrase) = reporter.ask(question).await else { break };
        if let Ok(key) = key.decrypt(passphrase) {
            return Ok(vec![Box::new(ssh::Identity::from(key))]);
        }
    }
    Ok(Vec::new())
}

/// The content of a file that `save` wrote. If it is encrypted, `keys` are tried in turn.
pub(super) async fn open(
    path: &Path,
    keys: &[PathBuf],
    reporter: &Reporter,
) -> io::Result<Box<dyn Read + Send>> {
    let mut start = Vec::new();
    File::open(path)?.take(AGE_HEADER.len() as u64).read_to_end(&mut start)?;
    if start != AGE_HEADER {
        return Ok(Box::new(File::open(path)?));
    }
    for key in keys {
        let unusable =
            |error| io::Error::other(format!("{} is no usable key: {error}", key.display()));
        let identities = identities(key, reporter).await.map_err(unusable)?;
        let decryptor = Decryptor::new(File::open(path)?).map_err(io::Error::other)?;
        match decryptor
            .decrypt(identities.iter().map(|identity| identity.as_ref() as &dyn Identity))
        {
            Ok(reader) => return Ok(Box::new(reader)),
            Err(DecryptError::NoMatchingKeys) => {}
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    let tried: Vec<String> =
        keys.iter().map(|key| format!(" {} does not.", key.display())).collect();
    Err(io::Error::other(format!(
        "it is encrypted. Name a private key that opens it with --identity.{}",
        tried.concat()
    )))
}
