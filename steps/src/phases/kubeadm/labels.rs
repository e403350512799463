//! The node's labels and taints. Ones that the cluster file does not name are left alone.

use super::registration::live_node;
use crate::framework::prelude::*;

pub(crate) struct Labels;

/// What is missing, as kubectl's verb and argument.
async fn missing(cx: &Context<'_>) -> Vec<(&'static str, String)> {
    if cx.node.labels.is_empty() && cx.node.taints.is_empty() {
        return Vec::new();
    }
    let live = live_node(cx).await.ok().flatten().unwrap_or_default();
    let labels = cx.node.labels.iter().filter(|(key, value)| live.labels.get(*key) != Some(value));
    let taints = cx.node.taints.iter().filter(|taint| !live.taints.contains(taint));
    let labels = labels.map(|(key, value)| ("label", format!("{key}={value}")));
    labels
        .chain(
            taints
                .map(|taint| ("taint", format!("{}={}:{}", taint.key, taint.value, taint.effect))),
        )
        .collect()
}

#[async_trait]
impl Step for Labels {
    const TITLE: &'static str = "setting labels and taints";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::of(
            missing(cx)
                .await
                .into_iter()
                .map(|(verb, value)| Change::new(format!("{verb} {value}"))),
        ))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        for (verb, value) in missing(cx).await {
            cx.run_cx
                .api()?
                .run(&[verb, "--overwrite", "node", &cx.node.name, &value], "", &cx.echo())
                .await?;
        }
        Ok(())
    }
}
