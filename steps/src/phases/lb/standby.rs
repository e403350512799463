//! Proves that a control plane would take the VIP if its holder failed.

use crate::framework::prelude::*;

pub(crate) struct Standby;

#[async_trait]
impl Check for Standby {
    const TITLE: &'static str = "checking that it could take the VIP";
    const GOAL: &'static str = "keepalived to be ready for the VIP";
    const LIMIT: Duration = Duration::from_secs(40);

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        Ok(cx.machine.vrrp().await?.obstacle())
    }
}
