//! An upgrade has ended only once every component runs the new version.

use crate::framework::prelude::*;

pub(crate) struct Versions;

#[async_trait]
impl Check for Versions {
    const TITLE: &'static str = "checking the running versions";
    const GOAL: &'static str = "every component to run the new version";

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        let mut versions = cx.run_cx.api()?.live_cluster(&cx.node.name).await?.versions(cx.cluster);
        versions.remove(&cx.cluster.kubernetes.version);
        Ok(versions.pop_first().map(|(old, parts)| format!("still at {old}: {}", parts.join(", "))))
    }
}
