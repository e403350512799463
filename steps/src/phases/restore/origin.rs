//! The cluster that a backup came from.

use crate::{framework::prelude::*, phases::backup::Backup};

pub(crate) fn pki_file<'a>(backup: &'a Backup, name: &str) -> Outcome<(String, &'a [u8])> {
    let path = format!("/etc/kubernetes/pki/{name}");
    let content = backup.files.get(&path).map(|content| (path.clone(), &content[..]));
    content.ok_or_else(|| failure!("the backup has no {path}"))
}

/// With no shared endpoint, clients know the API by its one control plane's address.
pub(crate) fn has_moved(run_cx: &RunContext, backup: &Backup) -> bool {
    let address =
        run_cx.acting().and_then(|node| run_cx.address(node)).ok().map(|it| it.to_string());
    let mut old = backup.manifest.nodes.iter().filter(|node| node.control_plane);
    backup.manifest.endpoint.is_none() && !old.any(|node| node.address == address)
}
