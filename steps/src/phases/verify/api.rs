//! The node reaches the API through the cluster's endpoint, and no two balancers hold the VIP.

use futures::future::join_all;
use kubewright_node::api::KUBELET_CONF;

use crate::framework::prelude::*;

pub(crate) struct Api;

async fn shared_vip(cx: &Context<'_>) -> Option<String> {
    let vip = cx.cluster.vip.as_ref().filter(|_| cx.is_acting())?.address;
    let holds = cx.run_cx.reached_control_planes().map(|(node, machine)| async move {
        machine.holds_address(vip).await.unwrap_or(false).then_some(node.name.as_str())
    });
    let holders: Vec<&str> = join_all(holds).await.into_iter().flatten().collect();
    (holders.len() > 1).then(|| {
        format!(
            "{} all hold the VIP, so VRRP adverts are not getting through",
            holders.join(" and ")
        )
    })
}

#[async_trait]
impl Check for Api {
    const TITLE: &'static str = "checking the API";
    const GOAL: &'static str = "the API to answer through its endpoint";
    const LIMIT: Duration = Duration::from_secs(90);

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        let api = cx
            .machine
            .api(KUBELET_CONF, cx.cluster.shared_endpoint().map(|endpoint| endpoint.to_string()));
        let (problem, shared) = tokio::join!(api.problem(), shared_vip(cx));
        Ok(problem?.or(shared))
    }
}
