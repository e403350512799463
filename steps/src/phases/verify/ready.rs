//! The node is Ready.

use crate::{framework::prelude::*, phases::kubeadm::live_node};

pub(crate) struct Ready;

#[async_trait]
impl Check for Ready {
    const TITLE: &'static str = "waiting for the node to be Ready";
    const GOAL: &'static str = "the node to be Ready";
    const LIMIT: Duration = Duration::from_secs(300);

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        Ok(match live_node(cx).await? {
            None => Some("the cluster does not list it".to_owned()),
            Some(node) => (!node.ready).then_some(node.message),
        })
    }
}
