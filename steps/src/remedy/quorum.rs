//! Makes one surviving etcd member a cluster of its own.

use std::time::Duration;

use kubewright_model::Failure;
use kubewright_node::Script;

use super::BACKUPS;
use crate::{context::Context, reset::is_ours, step::Outcome};

pub(super) async fn rebuild(cx: &Context<'_>) -> Outcome {
    if !is_ours(cx)? {
        return Err(Failure::new("kubewright has not built anything on this node"));
    }
    for (node, machine) in cx.site.reached_control_planes() {
        if machine.etcd_is_healthy().await? {
            let message = format!("etcd has a quorum on {}, so it was not rebuilt", node.name);
            return Err(Failure::new(message));
        }
    }
    let script = Script::new(include_str!("rebuild-etcd.sh")).arg(BACKUPS).named("rebuilding etcd");
    cx.machine.run_job(script, Duration::from_secs(900), &cx.echo()).await?;
    let api = cx.site.api_on(cx.node)?;
    cx.wait("the API server", Duration::from_secs(300), || api.trouble()).await
}
