//! A control plane is back in service after its pods have restarted.

use crate::framework::prelude::*;

pub(crate) struct Serving;

#[async_trait]
impl Check for Serving {
    const TITLE: &'static str = "waiting for the control plane";
    const GOAL: &'static str = "the control plane's pods";
    const LIMIT: Duration = Duration::from_secs(300);

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        if !cx.machine.etcd_is_healthy().await? {
            return Ok(Some("etcd is not part of a quorum".to_owned()));
        }
        for (name, port) in [("the controller manager", 10257), ("the scheduler", 10259)] {
            let listens = cx.machine.reach("127.0.0.1", port).await? == Reach::Open
                || cx.machine.reach(cx.address()?, port).await? == Reach::Open;
            if !listens {
                return Ok(Some(format!("{name} has not started")));
            }
        }
        cx.run_cx.api_on(cx.node)?.problem().await
    }
}
