//! Gives apt its sources: the bundle's alone, or online ones beside the node's own.

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_model::Change;
use kubewright_node::{apt, files::File};

use super::{
    offline,
    online::{self, Online},
    packages::deliver_early,
    proxy_file,
};
use crate::{
    context::Context,
    desired::Desired,
    step::{Outcome, Step},
};

pub(crate) struct Sources;

/// A bundle may hold images alone, and then packages come from online repositories.
pub(super) fn sources(cx: &Context<'_>) -> apt::Sources {
    if cx.run_cx.offered.packages.is_empty() {
        apt::Sources::WithTheNodes
    } else {
        apt::Sources::Ours
    }
}

async fn desired(cx: &Context<'_>) -> Outcome<(Desired, Vec<(String, String)>)> {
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

/// Fetches the keys and the package lists anew.
pub(super) async fn refresh(cx: &Context<'_>) -> Outcome {
    for (url, path) in desired(cx).await?.1 {
        cx.machine.apt_download_key(&url, &path, &cx.echo()).await?;
    }
    cx.machine.apt_update(sources(cx), &cx.echo()).await
}

#[async_trait]
impl Step for Sources {
    fn title(&self) -> &'static str {
        "setting up package sources"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let (desired, _) = desired(cx).await?;
        let (missing, files, indexed) = tokio::try_join!(
            offline::missing_indexes(cx),
            desired.inspect(cx),
            cx.machine.apt_is_indexed(sources(cx))
        )?;
        let mut changes: Vec<Change> = missing
            .iter()
            .map(|(part, _)| Change::new(format!("upload the package list of {}", part.name)))
            .collect();
        if let Inspection::Change(files) = files {
            changes.extend(files);
        }
        changes.extend((!indexed).then(|| Change::new("read the package lists")));
        Ok(Inspection::of(changes))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        offline::deliver_indexes(cx).await?;
        desired(cx).await?.0.apply(cx).await?;
        refresh(cx).await?;
        deliver_early(cx).await
    }
}
