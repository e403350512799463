//! Remedies that take nodes out of the cluster and join them again.

use kubewright_model::Mismatch;

use crate::prelude::*;

/// Adds the steps that join nodes which earlier actions have reset.
pub fn then_join(cx: &RuleContext, mut remedy: RemedyBuilder, nodes: &[&Machine]) -> RemedyBuilder {
    if nodes.is_empty() {
        return remedy;
    }
    let is_joined = |m: &Machine| nodes.iter().any(|node| node.name == m.name);
    // They may have been built from a file without these nodes, and would not sign their kubelets.
    for plane in cx.control_planes().filter(|m| m.is_ours && m.is_member() && !is_joined(m)) {
        remedy = remedy.doing(plane.name, Action::RerunStep { step: step::APPROVER });
    }
    for node in nodes {
        remedy = remedy.doing(node.name, Action::Join);
    }
    // A node that joins again may get another pod range.
    for router in cx.machines.iter().filter(|m| m.is_ours && (m.is_member() || is_joined(m))) {
        remedy = remedy.doing(router.name, Action::RerunStep { step: step::POD_ROUTES });
    }
    remedy
}

/// For the causes that leave a member of ours no way back but a new join.
pub fn offer_rejoin(cx: &RuleContext, report: Report) -> Report {
    let machine = report.node.as_deref().and_then(|name| cx.machine(name));
    // A failed step is run again by the build itself.
    let machine = machine.filter(|m| m.is_ours && m.is_member() && cx.failed_task().is_none());
    let remedy = machine.and_then(|machine| rejoin(cx, machine, report.id));
    report.offering(remedy.into_iter().flatten())
}

fn rejoin(cx: &RuleContext, machine: &Machine, cause: FindingId) -> Option<RemedyBuilder> {
    let (name, live) = (machine.name, cx.live()?);
    let ca = cx.input.survey.membership.ca()?;
    let has_the_ca = machine.facts.kube.ca.as_deref() == Some(ca);
    let is_worker = !machine.is_control_plane && !machine.facts.kube.etcd_data;
    let start = if cause == CLUSTER_CA_CHANGED {
        // Any other machine may be at work in a cluster that is alive.
        (is_worker && machine.mismatch == Some(&Mismatch::ReplacedCa)).then_some(())?;
        let summary = format!(
            "Trust the CA of {}: take {name} out of its old cluster, ending its pods, and join it to this one",
            live.answered_by
        );
        remedy("trust-cluster-ca", Risk::Trust, summary)
            .doing(name, Action::LeaveOldCluster { new_ca: ca.to_owned() })
    } else {
        let is_cut_off = (cause == STALE_KUBELET_PKI && is_worker)
            || (cause == ETCD_STALE_DATA_DIR && live.answered_by != name);
        (is_cut_off && has_the_ca).then_some(())?;
        let summary = format!("Reset {name} alone, keeping a backup, and join it again");
        remedy("rejoin-node", Risk::Destructive, summary).doing(name, Action::ResetNode)
    };
    Some(then_join(cx, start, &[machine]))
}
