//! Undoes one node's init or join, so that it can be tried again.

use kubewright_model::Mismatch;

use crate::{framework::prelude::*, phases::reset::undo_kubeadm};

/// Another control plane, whose etcd has a quorum.
async fn healthy_peer<'a>(
    cx: &'a Context<'_>,
) -> Option<(&'a kubewright_model::Node, &'a Machine)> {
    for (node, machine) in
        cx.run_cx.reached_control_planes().filter(|(node, _)| node.name != cx.node.name)
    {
        if machine.etcd_is_healthy().await.unwrap_or(false) {
            return Some((node, machine));
        }
    }
    None
}

/// etcd refuses a removal that would cost it its quorum, and any for a few seconds after a member
/// has reconnected, as that of a half-joined node may just have done.
async fn leave_etcd(cx: &Context<'_>, peer: &Machine) -> Outcome {
    let address = cx.address()?;
    let remove = || async {
        let members = peer.etcd_members().await?;
        for member in members.iter().filter(|member| member.is_at(address)) {
            peer.remove_etcd_member(member, &cx.echo()).await?;
        }
        Ok(None)
    };
    cx.wait("etcd to let the member go", Duration::from_secs(20), remove).await
}

pub(super) const RESET: [&str; 4] = [
    "etcdctl member remove, on another control plane, if it is a member",
    "copy /etc/kubernetes and /var/lib/etcd to a dated backup",
    "kubeadm reset --force",
    "kubectl delete node, if another control plane answers",
];

pub(super) async fn reset_node(cx: &Context<'_>) -> Outcome {
    cx.require_managed()?;
    reset_claimed(cx).await
}

/// For a node that has been claimed since the survey.
pub(crate) async fn reset_claimed(cx: &Context<'_>) -> Outcome {
    if cx.machine.facts().await?.setup.runs_workloads {
        return Err(Failure::new("the node runs pods, so it was not reset"));
    }
    match healthy_peer(cx).await {
        Some((peer, machine)) => {
            leave_etcd(cx, machine).await?;
            undo_kubeadm(cx, true).await?;
            cx.run_cx
                .api_on(peer)?
                .run(&["delete", "node", "--ignore-not-found", &cx.node.name], "", &cx.echo())
                .await
        }
        None if cx.machine.facts().await?.kube.etcd_data && has_been_a_cluster(cx).await? => {
            Err(Failure::new(
                "no other control plane has a working etcd, so this node's data may be the only copy",
            ))
        }
        None => undo_kubeadm(cx, true).await,
    }
}

pub(super) const LEAVE: [&str; 3] = [
    "copy /etc/kubernetes and /var/lib/kubelet/pki to a dated backup",
    "kubeadm reset --force",
    "kubectl delete node",
];

/// `new_ca` is what the admin was shown, and agreed to trust.
pub(super) async fn leave_old_cluster(cx: &Context<'_>, new_ca: &str) -> Outcome {
    let (membership, name) = (&cx.run_cx.survey.membership, &cx.node.name);
    if !membership.is_claimed(name) || membership.mismatch(name) != Some(&Mismatch::ReplacedCa) {
        return Err(Failure::new("only a worker that kubewright built is moved to another CA"));
    }
    if membership.ca() != Some(new_ca) {
        return Err(Failure::new("the cluster's CA is no longer the one that was shown"));
    }
    undo_kubeadm(cx, true).await?;
    cx.run_cx
        .api()?
        .run(&["delete", "node", "--ignore-not-found", &cx.node.name], "", &cx.echo())
        .await
}

/// Whether any init or join has ever completed. Until one has, there is no data to lose.
async fn has_been_a_cluster(cx: &Context<'_>) -> Outcome<bool> {
    Ok(cx.run_cx.survey.facts.values().any(|facts| facts.kube.completed) || cx.has_joined().await?)
}
