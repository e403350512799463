//! A drain, for as long as the work that it makes way for is still to do.

use std::sync::atomic::{AtomicBool, Ordering};

use kubewright_model::OperationOptions;

use super::{pods::note_running, spare::await_spare};
use crate::{
    framework::prelude::*,
    phases::drain::{Drain, node_named},
};

/// Work for which a node is drained.
#[async_trait]
pub(crate) trait Reason: Send + Sync {
    async fn is_due(&self, cx: &Context<'_>) -> Outcome<bool>;
}

/// For one node.
pub(crate) struct Vacate<R> {
    reason: R,
    drain: Drain,
    has_drained: AtomicBool,
}

impl<R> Vacate<R> {
    pub(crate) fn new(node: &Node, options: &OperationOptions, reason: R) -> Self {
        Self { reason, drain: Drain::new(&node.name, options), has_drained: false.into() }
    }
}

#[async_trait]
impl<R: Reason> Step for Vacate<R> {
    const TITLE: &'static str = Drain::TITLE;

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        if !self.reason.is_due(cx).await? {
            return Ok(Inspection::Done);
        }
        // Work that failed and was put back has let the pods back too, so a retry drains again.
        if self.has_drained.load(Ordering::Relaxed)
            && node_named(cx, &cx.node.name).await?.is_none_or(|node| node.cordoned)
        {
            return Ok(Inspection::Done);
        }
        let cordon = || Change::new("cordon it; a node that is not Ready cannot be drained");
        Ok(Inspection::of([self.drain.change(cx).await?.unwrap_or_else(cordon)]))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        await_spare(cx).await?;
        // If the cordon is ours, an earlier run has noted the pods that have since been evicted.
        if !node_named(cx, &cx.node.name).await?.is_some_and(|node| node.is_drained()) {
            note_running(cx).await?;
        }
        self.drain.perform(cx).await?;
        self.has_drained.store(true, Ordering::Relaxed);
        Ok(())
    }
}
