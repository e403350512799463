//! What a restore does to the nodes around its first control plane.

use kubewright_node::api::objects::Lease;

use crate::{framework::prelude::*, phases::reset::undo_kubeadm};

pub(crate) struct SetAside;

#[async_trait]
impl OneShotStep for SetAside {
    const TITLE: &'static str = "setting the node's present state aside";

    async fn change(&self, _: &Context<'_>) -> Outcome<Option<Change>> {
        let summary = "copy its configuration and etcd data to a dated folder on it, and reset it";
        Ok(Some(Change::new(summary).with_risk(Risk::Destructive)))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        undo_kubeadm(cx, true).await
    }
}

/// The backup calls a worker Ready whether or not it is. Only a new heartbeat proves that it has found the cluster.
pub(crate) struct Wake;

async fn heartbeat(cx: &Context<'_>) -> Outcome<String> {
    let leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
    let lease = cx.run_cx.api()?.get::<Lease>(&format!("{leases}/{}", cx.node.name)).await?;
    Ok(lease.unwrap_or_default().spec.renew_time)
}

#[async_trait]
impl OneShotStep for Wake {
    const TITLE: &'static str = "reconnecting the kubelet";

    async fn change(&self, cx: &Context<'_>) -> Outcome<Option<Change>> {
        Ok(cx.facts.kube.completed.then(|| Change::new("restart kubelet")))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        let before = heartbeat(cx).await?;
        cx.machine.refresh_unit("kubelet", Refresh::Restart, &[], &cx.echo()).await?;
        let silent = || async {
            Ok((heartbeat(cx).await? == before).then(|| "it has not reported".to_owned()))
        };
        cx.wait("the kubelet", Duration::from_secs(180), silent).await
    }
}
