//! Dated copies, on the node, of what is about to be replaced.

use kubewright_model::failure;
use kubewright_node::Script;

use super::{context::Context, outcome::Outcome};

/// Where `dated_backup` makes its folders.
pub(crate) const BACKUPS: &str = "/var/lib/kubewright/backups";

pub(crate) fn copy_script(path: &str, backups: &str) -> Script {
    let script = Script::new(include_str!("../../scripts/keep-copy.sh")).with_backups();
    script.args([path, backups]).named(format!("copy {path} to a dated backup"))
}

pub(crate) async fn keep_copy(cx: &Context<'_>, path: &str) -> Outcome {
    cx.run(copy_script(path, BACKUPS)).await
}

/// Fails unless the node has room for a dated copy of its certificates and kubeconfigs.
pub(crate) async fn check_room_for_copy(cx: &Context<'_>) -> Outcome {
    let size = cx.machine.bytes_in("/etc/kubernetes/pki").await?;
    let lack = cx.machine.lack_of_room(&[(BACKUPS, size), ("/etc/kubernetes", size)]).await?;
    lack.map_or(Ok(()), |lack| {
        Err(failure!("{} has no room for a copy of its certificates: {lack}", cx.node.name))
    })
}
