//! Image archives. They stay on the node, to be imported again if kubelet collects their images.

use async_trait::async_trait;
use kubewright_bundle::{Content, Part};
use kubewright_engine::Inspection;
use kubewright_model::Change;

use super::{parts, prune, upload, upload_summary};
use crate::{
    context::Context,
    step::{Outcome, Step},
};

const FOLDER: &str = "/var/lib/kubewright/bundle/images";

pub(crate) struct Archives;

pub(crate) fn image_parts<'a>(cx: &'a Context<'_>) -> Vec<&'a Part> {
    parts(cx).filter(|part| matches!(part.content, Content::Images { .. })).collect()
}

pub(crate) fn archive_path(part: &Part) -> String {
    format!("{FOLDER}/{}", part.sha256)
}

async fn missing<'a>(cx: &'a Context<'_>) -> Outcome<Vec<&'a Part>> {
    let present = cx.machine.list(FOLDER).await?;
    Ok(image_parts(cx).into_iter().filter(|part| !present.contains(&part.sha256)).collect())
}

#[async_trait]
impl Step for Archives {
    fn title(&self) -> &'static str {
        "uploading images"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::of(
            missing(cx).await?.into_iter().map(|part| Change::new(upload_summary(part))),
        ))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let wanted: Vec<&str> = image_parts(cx).iter().map(|part| part.sha256.as_str()).collect();
        prune(cx, FOLDER, &wanted).await?;
        for part in missing(cx).await? {
            upload(cx, part, &archive_path(part)).await?;
        }
        Ok(())
    }
}
