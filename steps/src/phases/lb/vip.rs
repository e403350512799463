//! Proves the VIP from each node, before kubeadm depends on it.

use super::settings::settings;
use crate::framework::prelude::*;

pub(crate) struct Vip;

#[async_trait]
impl Check for Vip {
    const TITLE: &'static str = "reaching the VIP";
    const GOAL: &'static str = "the VIP to answer";
    const LIMIT: Duration = Duration::from_secs(40);

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        let vip = settings(cx.cluster)?;
        let reach = cx.machine.reach(vip.address, vip.port).await?;
        Ok((reach != Reach::Open).then(|| format!("{}:{}: {reach}", vip.address, vip.port)))
    }
}
