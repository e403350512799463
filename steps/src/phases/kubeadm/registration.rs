//! A node's own Node object, and the wait for it.

use crate::{framework::prelude::*, phases::drain::node_named};

/// This node's Node object.
pub(crate) async fn live_node(cx: &Context<'_>) -> Outcome<Option<LiveNode>> {
    node_named(cx, &cx.node.name).await
}

/// Why the node does not yet count as registered. Later steps need its pod range.
pub(super) async fn unregistered(cx: &Context<'_>) -> Outcome<Option<String>> {
    Ok(match live_node(cx).await? {
        None => Some("the cluster does not list it".to_owned()),
        Some(node) => node.pod_range.is_none().then(|| "it has no pod range yet".to_owned()),
    })
}

pub(crate) async fn await_registration(cx: &Context<'_>) -> Outcome {
    cx.wait("the node to register", Duration::from_secs(240), || unregistered(cx)).await
}
