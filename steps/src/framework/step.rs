//! One thing that is done to a node.

use std::sync::Arc;

use async_trait::async_trait;
use kubewright_engine::{Inspection, Reporter, Task, Work};
use kubewright_model::TaskId;
use kubewright_node::{OnLine, Pending};

use super::{context::Context, outcome::Outcome, run_context::RunContext};

#[async_trait]
pub(crate) trait Step: Send + Sync {
    /// Shown while it runs.
    fn title(&self) -> &'static str;

    /// Reads the node's running state, and changes nothing. It may be called before any earlier step has run.
    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection>;

    /// Must be safe to run again after being cut short anywhere.
    async fn apply(&self, cx: &Context<'_>) -> Outcome;

    /// For a step that leaves nothing to inspect, such as a wait. It counts as no change.
    fn proves_itself(&self) -> bool {
        false
    }
}

struct StepOnNode {
    step: Arc<dyn Step>,
    run_cx: Arc<RunContext>,
    node: String,
    reporter: Reporter,
}

/// A node that is still being built is waited for. One in service that goes away needs the admin's look first.
async fn patiently<'a, T: Send + 'a>(
    cx: &'a Context<'_>,
    on_line: OnLine<'a>,
    work: &'a (dyn Fn() -> Pending<'a, T> + Sync),
) -> Outcome<T> {
    match cx.facts.kube.completed {
        true => work().await,
        false => cx.machine.despite_outages(on_line, work).await,
    }
}

#[async_trait]
impl Work for StepOnNode {
    async fn inspect(&self) -> Outcome<Inspection> {
        let cx = Context::new(&self.run_cx, &self.node, &self.reporter)?;
        let (echo, work) = (cx.echo(), || self.step.inspect(&cx));
        patiently(&cx, &echo, &work).await
    }

    async fn apply(&self) -> Outcome {
        let cx = Context::new(&self.run_cx, &self.node, &self.reporter)?;
        let (echo, work) = (cx.echo(), || self.step.apply(&cx));
        patiently(&cx, &echo, &work).await
    }

    fn proves_itself(&self) -> bool {
        self.step.proves_itself()
    }
}

/// A task that waits for nothing.
pub(crate) fn task(
    id: TaskId,
    step: Arc<dyn Step>,
    run_cx: &Arc<RunContext>,
    reporter: &Reporter,
) -> Task {
    task_on(&id.node.clone(), id, step, run_cx, reporter)
}

/// The same, but run on `node`, whichever node `id` shows it under.
pub(crate) fn task_on(
    node: &str,
    id: TaskId,
    step: Arc<dyn Step>,
    run_cx: &Arc<RunContext>,
    reporter: &Reporter,
) -> Task {
    let title = step.title().to_owned();
    let work = StepOnNode {
        step,
        run_cx: run_cx.clone(),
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
