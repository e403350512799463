//! Remedies as tasks for the engine. Whether one worked is for the doctor to say, by looking again.

use std::sync::Arc;

use kubewright_engine::{Reporter, Task};
use kubewright_model::{Action, Failure, NodeAction, Phase, TaskId};

use super::apply::apply_tasks;
use crate::{
    framework::{run_context::RunContext, step::task},
    phases::remedy::perform::Perform,
};

/// One task for each action, in order. `TrustHostKey` is the session's own to do, and yields none.
pub fn remedy_tasks(
    run_cx: &Arc<RunContext>,
    actions: &[NodeAction],
    reporter: &Reporter,
) -> Result<Vec<Task>, Failure> {
    let mut tasks: Vec<Task> = Vec::new();
    for NodeAction { node, action } in actions {
        let next = match action {
            Action::TrustHostKey { .. } => continue,
            Action::RerunStep { step } => {
                let found = apply_tasks(run_cx, reporter)
                    .into_iter()
                    .find(|t| t.id.node == *node && t.id.step == *step);
                found.ok_or_else(|| Failure::new(format!("{node} has no step {step}")))?
            }
            action => task(
                TaskId::new(node, Phase::Remedy, "remedy"),
                Arc::new(Perform(action.clone())),
                run_cx,
                reporter,
            ),
        };
        tasks.push(Task {
            needs: tasks.len().checked_sub(1).into_iter().collect(),
            follows: Vec::new(),
            ..next
        });
    }
    Ok(tasks)
}
