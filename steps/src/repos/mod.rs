//! Phase `repos`: getting packages and images to the node, and installing the packages.

mod archives;
mod offline;
mod online;
mod packages;
mod sources;

pub(crate) use archives::{Archives, archive_path, image_parts};
pub(crate) use packages::{Packages, install, runtime_package};
pub(crate) use sources::Sources;

use kubewright_bundle::Part;
use kubewright_model::EventKind;

use crate::{context::Context, step::Outcome};

/// The bundle's parts that fit the node's architecture.
fn parts<'a>(cx: &'a Context<'_>) -> impl Iterator<Item = &'a Part> {
    let fits = |part: &&Part| {
        let architectures = part.architectures();
        architectures.is_empty() || architectures.contains(&cx.facts.architecture)
    };
    cx.site.bundle.iter().flat_map(|bundle| &bundle.parts).filter(fits)
}

async fn upload(cx: &Context<'_>, part: &Part, destination: &str) -> Outcome {
    let report = |bytes| {
        cx.reporter.emit(EventKind::Uploading { file: part.name.clone(), bytes, total: part.bytes })
    };
    cx.machine.upload(&part.path, &part.sha256, destination, &report).await
}

/// Empties one of our folders of all but `keep`, so that an older bundle does not fill the disk.
async fn prune(cx: &Context<'_>, folder: &str, keep: &[&str]) -> Outcome {
    let stale =
        cx.machine.list(folder).await?.into_iter().filter(|name| !keep.contains(&name.as_str()));
    let paths: Vec<String> = stale.map(|name| format!("{folder}/{name}")).collect();
    if paths.is_empty() {
        return Ok(());
    }
    cx.run(kubewright_node::Script::command(["rm", "-rf", "--one-file-system", "--"]).args(paths))
        .await
}

fn upload_summary(part: &Part) -> String {
    format!("upload {} ({} MB)", part.name, part.bytes.div_ceil(1_000_000))
}
