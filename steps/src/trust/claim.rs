//! Records on the node which cluster it is for, before anything else is done to it.

use async_trait::async_trait;
use kubewright_model::NodeRecord;
use kubewright_node::{RECORD, files::File};
use serde_json::json;

use crate::{
    context::Context,
    desired::{Configure, Desired},
    step::Outcome,
};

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
        Ok(Desired::nothing().file(File::new(RECORD, format!("{}\n", json!(record)))))
    }
}
