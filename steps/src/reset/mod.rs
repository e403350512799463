//! Takes the cluster apart. Packages, images, host settings and SSH access stay.

mod balancer;
mod leave;
mod release;

use std::sync::Arc;

pub(crate) use balancer::Balancer;
use kubewright_engine::{Reporter, Task};
use kubewright_model::{Failure, Phase::Reset};
pub(crate) use leave::{Leave, undo_kubeadm};
pub(crate) use release::Release;

use crate::{
    Site,
    context::Context,
    step::Outcome,
    table::{On::*, Row, Wait::*, plan, row},
};

#[rustfmt::skip]
fn table() -> Vec<Row> {
    vec![
        row(Reset, "leave",    All,           leave::Leave,       &[]),
        row(Reset, "balancer", ControlPlanes, balancer::Balancer, &[Own("leave")]),
        row(Reset, "release",  All,           release::Release,   &[Own("leave"), Own("balancer")]),
    ]
}

pub fn reset_tasks(site: &Arc<Site>, reporter: &Reporter) -> Vec<Task> {
    plan(&table(), site, reporter)
}

/// Such a node has no record of its own, but it trusts the CA of a control plane that is ours.
fn was_joined_by_hand(cx: &Context<'_>) -> bool {
    let vouches = |facts: &kubewright_model::Facts| {
        facts.record.as_ref().is_some_and(|record| record.cluster == cx.cluster.name)
            && facts.kube.completed
            && facts.kube.ca == cx.facts.kube.ca
    };
    let is_named_so = cx.facts.setup.node_name.as_ref().is_none_or(|name| *name == cx.node.name);
    cx.facts.kube.ca.is_some() && is_named_so && cx.site.survey.facts.values().any(vouches)
}

/// False for a machine that we never touched. One that belongs to another cluster is an error.
pub(crate) fn is_ours(cx: &Context<'_>) -> Outcome<bool> {
    let kube = &cx.facts.kube;
    let named = match &cx.facts.record {
        Some(record) => record.cluster == cx.cluster.name && record.node == cx.node.name,
        None => was_joined_by_hand(cx),
    };
    let other_ca = matches!((kube.ca.as_deref(), cx.site.survey.ca(cx.cluster)), (Some(own), Some(ours)) if own != ours);
    if kube.completed && other_ca || !named && (kube.is_touched() || cx.facts.record.is_some()) {
        let message = format!(
            "{} is not part of the cluster {}, so it was left alone",
            cx.node.name, cx.cluster.name
        );
        return Err(Failure::new(message).caused_by("foreign-cluster"));
    }
    Ok(named)
}
