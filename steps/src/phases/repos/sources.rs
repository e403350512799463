//! Gives the node its package sources: the bundle's alone, or online ones beside the node's own.

use super::{
    lists::{desired, refresh, sources},
    offline,
    packages::deliver_early,
};
use crate::framework::prelude::*;

pub(crate) struct Sources;

#[async_trait]
impl Step for Sources {
    const TITLE: &'static str = "setting up package sources";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let desired = desired(cx).await?;
        let (missing, files, indexed) = tokio::try_join!(
            offline::missing_indexes(cx),
            desired.inspect(cx),
            cx.packages().is_indexed(sources(cx))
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
        desired(cx).await?.apply(cx).await?;
        refresh(cx).await?;
        deliver_early(cx).await
    }
}
