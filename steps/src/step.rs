//! One thing that is done to a node.

use std::sync::Arc;

use async_trait::async_trait;
use kubewright_engine::{Inspection, Reporter, Task, Work};
use kubewright_model::{Failure, TaskId};

use crate::{Site, context::Context};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

#[async_trait]
pub(crate) trait Step: Send + Sync {
    /// Shown while it runs.
    fn title(&self) -> &'static str;

    /// Reads the node's running state, and changes nothing. It may be called before any earlier step has run.
    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection>;

    /// Must be safe to run again after being cut short anywhere.
    async fn apply(&self, cx: &Context<'_>) -> Outcome;

    fn proves_itself(&self) -> bool {
        false
    }
}

struct StepOnNode {
    step: Arc<dyn Step>,
    site: Arc<Site>,
    node: String,
    reporter: Reporter,
}

#[async_trait]
impl Work for StepOnNode {
    async fn inspect(&self) -> Outcome<Inspection> {
        self.step.inspect(&Context::new(&self.site, &self.node, &self.reporter)?).await
    }

    async fn apply(&self) -> Outcome {
        self.step.apply(&Context::new(&self.site, &self.node, &self.reporter)?).await
    }

    fn proves_itself(&self) -> bool {
        self.step.proves_itself()
    }
}

/// A task that waits for nothing.
pub(crate) fn task(id: TaskId, step: Arc<dyn Step>, site: &Arc<Site>, reporter: &Reporter) -> Task {
    task_on(&id.node.clone(), id, step, site, reporter)
}

/// The same, but run on `node`, whichever node `id` shows it under.
pub(crate) fn task_on(
    node: &str,
    id: TaskId,
    step: Arc<dyn Step>,
    site: &Arc<Site>,
    reporter: &Reporter,
) -> Task {
    let title = step.title().to_owned();
    let work = StepOnNode {
        step,
        site: site.clone(),
        node: node.to_owned(),
        reporter: reporter.for_task(&id),
    };
    Task {
        id,
        title,
        needs: Vec::new(),
        follows: Vec::new(),
        lane: None,
        interruptible: false,
        vital: false,
        work: Arc::new(work),
    }
}
