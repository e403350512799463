//! Undoes kubeadm on a node, and what the pod network and kube-proxy left in its kernel.

use std::time::Duration;

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_model::{Change, Risk};
use kubewright_node::{COMPLETED, Script};

use super::is_ours;
use crate::{
    context::Context,
    network::BRIDGE_CONFIG,
    runtime::CRI_SOCKET,
    step::{Outcome, Step},
};

pub(super) struct Leave;

/// With `keep_backup`, the node's configuration and etcd data are first copied to a dated folder.
pub(crate) async fn undo_kubeadm(cx: &Context<'_>, keep_backup: bool) -> Outcome {
    let script =
        Script::new(include_str!("../../scripts/undo-kubeadm.sh")).arg(CRI_SOCKET).arg(keep_backup);
    cx.machine.run_job(script.named("kubeadm reset"), Duration::from_secs(600), &cx.echo()).await?;
    cx.run(
        Script::new(include_str!("../../scripts/clear-pod-network.sh"))
            .named("clearing the pod network"),
    )
    .await?;
    cx.machine.restore_files(&[BRIDGE_CONFIG]).await?;
    cx.run(Script::command(["rm", "-f", COMPLETED])).await
}

#[async_trait]
impl Step for Leave {
    fn title(&self) -> &'static str {
        "removing Kubernetes and its data"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let kube = cx.machine.facts().await?.kube;
        let left = is_ours(cx)? && (kube.is_touched() || kube.completed || kube.ca.is_some());
        let data = if kube.etcd_data {
            "pods, certificates and etcd data"
        } else {
            "pods and certificates"
        };
        Ok(Inspection::of(left.then(|| {
            Change::new(format!("delete the node's {data}")).with_risk(Risk::Destructive)
        })))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        undo_kubeadm(cx, false).await
    }
}
