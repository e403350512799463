//! Steps that leave no state to inspect, such as a drain or a snapshot: each run does them once.

use std::collections::BTreeSet;

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_model::Change;
use parking_lot::Mutex;

use super::{context::Context, outcome::Outcome, step::Step};

#[async_trait]
pub(crate) trait OneShotStep: Send + Sync {
    const TITLE: &'static str;

    /// None when there is no need for it.
    async fn change(&self, cx: &Context<'_>) -> Outcome<Option<Change>>;

    /// Must be safe to do again after being cut short anywhere.
    async fn perform(&self, cx: &Context<'_>) -> Outcome;
}

pub(crate) struct Once<D> {
    step: D,
    done_on: Mutex<BTreeSet<String>>,
}

pub(crate) fn once<D>(step: D) -> Once<D> {
    Once { step, done_on: Mutex::default() }
}

#[async_trait]
impl<D: OneShotStep> Step for Once<D> {
    const TITLE: &'static str = D::TITLE;

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        if self.done_on.lock().contains(&cx.node.name) {
            return Ok(Inspection::Done);
        }
        Ok(Inspection::of(self.step.change(cx).await?))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        self.step.perform(cx).await?;
        self.done_on.lock().insert(cx.node.name.clone());
        Ok(())
    }
}
