//! Records on the node which cluster it is for, before anything else is done to it.

use kubewright_model::NodeRecord;
use kubewright_node::{COMPLETED, RECORD};

use crate::framework::prelude::*;

pub(crate) struct Claim;

#[async_trait]
impl Configure for Claim {
    const TITLE: &'static str = "marking the node as this cluster's";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let record = NodeRecord {
            version: NodeRecord::VERSION,
            cluster: cx.cluster.name.clone(),
            node: cx.node.name.clone(),
        };
        let mut record = json!(record);
        record["cni"] = json!(cx.cluster.network.cni.kind());
        if let Some(adoption) = cx.adoption() {
            record["adoption"] = json!(adoption);
        }
        // The marker goes first: a member with a record and no marker would pass for a failed join.
        let is_member = cx.facts.record.is_none() && cx.facts.kube.completed;
        Ok(Desired::nothing()
            .files(is_member.then(|| File::new(COMPLETED, "").shared()))
            .file(File::new(RECORD, format!("{record}\n")).shared()))
    }
}
