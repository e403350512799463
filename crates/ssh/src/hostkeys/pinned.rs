//! Our own known_hosts file.

use std::{fs::File, path::Path};

use russh::keys::PublicKey;

use super::known_hosts::{self, Marker};
use crate::{
    Error,
    config::check_host,
    files::{private_folder_of, read_if_present, save_private},
};

/// Makes `key` the only one pinned for the host.
pub(crate) fn set(path: &Path, host: &str, port: u16, key: &PublicKey) -> Result<(), Error> {
    check_host(host)?;
    let failed = |error| Error::file(path, error);
    // The lock is on the folder because the file itself is replaced.
    let folder = private_folder_of(path).and_then(File::open).map_err(failed)?;
    let _unsupported_on_some_network_mounts = folder.lock();

    let name = known_hosts::name(host, port);
    let mut text = String::new();
    for line in read_if_present(path)?.unwrap_or_default().lines() {
        if !matches!(known_hosts::parse_for(line, &name), Some((Marker::Plain, _))) {
            text.extend([line, "\n"]);
        }
    }
    let bare = PublicKey::new(key.key_data().clone(), "").to_openssh();
    text.extend([&name, " ", &bare.map_err(|error| Error::file(path, error))?, "\n"]);
    save_private(path, text).map_err(failed)
}
