//! Takes the cluster apart. Packages, images, host settings and SSH access stay.

mod balancer;
mod leave;
mod release;

use std::sync::Arc;

use kubewright_engine::{Reporter, Task};
use kubewright_model::{Failure, Phase::Reset};
pub(crate) use leave::undo_kubeadm;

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

/// False for a machine that we never touched. One that belongs to another cluster is an error.
pub(crate) fn is_ours(cx: &Context<'_>) -> Outcome<bool> {
    let kube = &cx.facts.kube;
    let named = cx
        .facts
        .record
        .as_ref()
        .is_some_and(|r| r.cluster == cx.cluster.name && r.node == cx.node.name);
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
