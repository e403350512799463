//! What the `bundle` commands take from the cluster file.

use kubewright_config::Draft;

use crate::cli::{files, flags::DEFAULT_FILE, prelude::*};

pub(super) const DEFAULT_FOLDER: &str = "assets/offline";

/// The cluster file, whose bundle and keys need not exist yet. None if the default file is not there.
pub(super) fn cluster(flags: &Flags) -> Ending<Option<Cluster>> {
    if flags.file == Path::new(DEFAULT_FILE) && !flags.file.exists() {
        return Ok(None);
    }
    let text = kubewright_config::read_text(&flags.file).map_err(refuse)?;
    let base = flags.file.parent().unwrap_or(&flags.file);
    match Draft::parse(&text).and_then(|draft| draft.to_cluster(base)) {
        Ok(cluster) => Ok(Some(cluster)),
        // This names each error with its line.
        Err(_) => files::load(flags).map(|cluster| Some(Cluster::clone(&cluster))),
    }
}
