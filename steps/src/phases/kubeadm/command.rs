//! Runs `kubeadm init` or `join` as a job on the node.

use kubewright_node::COMPLETED;

use crate::{framework::prelude::*, phases::host::await_clock};

/// Runs `kubeadm init` or `join` on a node that neither has touched, and marks the node if it succeeds.
pub(super) async fn run(cx: &Context<'_>, verb: &str, config: &str) -> Outcome {
    if cx.machine.facts().await?.kube.is_touched() {
        let message = format!("an earlier kubeadm {verb} stopped halfway on this node");
        return Err(Failure::new(message).caused_by(finding::LEFTOVER_KUBEADM_STATE));
    }
    run_unchecked(cx, verb, config).await
}

/// As `run`, for a node whose files were put there on purpose.
pub(crate) async fn run_unchecked(cx: &Context<'_>, verb: &str, config: &str) -> Outcome {
    await_clock(cx).await;
    let script = Script::new(include_str!("../../../scripts/kubeadm.sh"))
        .arg(verb)
        .arg(config)
        .arg(COMPLETED);
    cx.machine
        .run_job(script.named(format!("kubeadm {verb}")), Duration::from_secs(1200), &cx.echo())
        .await
}
