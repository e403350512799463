//! The apt sources that kubewright uses on a node, and their package lists.

use kubewright_node::{apt, files::File};

use super::{
    offline,
    online::{self, Online},
    proxy_file,
};
use crate::framework::{context::Context, desired::Desired, outcome::Outcome};

/// A bundle may hold images alone, and then packages come from online repositories.
pub(super) fn sources(cx: &Context<'_>) -> apt::Sources {
    if cx.run_cx.offered.packages.is_empty() {
        apt::Sources::WithTheNodes
    } else {
        apt::Sources::Ours
    }
}

/// Fetches the keys and the package lists anew.
pub(super) async fn refresh(cx: &Context<'_>) -> Outcome {
    for (url, path) in desired(cx).await?.1 {
        cx.machine.apt_download_key(&url, &path, &cx.echo()).await?;
    }
    cx.machine.apt_update(sources(cx), &cx.echo()).await
}

pub(super) async fn desired(cx: &Context<'_>) -> Outcome<(Desired, Vec<(String, String)>)> {
    let Online { lines, keyrings, downloads } = match sources(cx) {
        apt::Sources::WithTheNodes => online::repositories(cx.cluster)?,
        apt::Sources::Ours => {
            let keyrings = offline::keyrings(cx)?;
            Online { lines: offline::source_lines(cx, &keyrings), keyrings, downloads: Vec::new() }
        }
    };
    let desired = Desired::nothing().files(proxy_file(cx).await?);
    Ok((desired.files(keyrings).file(File::new(apt::SOURCES, lines)), downloads))
}
