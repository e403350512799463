//! Remedies that run steps of `apply` again.

use kubewright_model::{Action, NodeAction, Risk, StepId, TaskId};

use crate::{
    context::RuleContext,
    report::{RemedyBuilder, Report, remedy},
};

/// Offers the steps where the node is ours and the rule has given no advice of its own.
pub fn offer_steps(cx: &RuleContext, report: Report) -> Report {
    let machine = report.node.as_deref().and_then(|name| cx.machine(name));
    let cause = cx.causes.get(report.id);
    match machine.zip(cause.fixed_by) {
        Some((machine, (steps, summary)))
            if machine.is_ours && report.blocks() && !report.is_advised() =>
        {
            report.offering(rerun(machine.name, cause.risk, steps, summary))
        }
        _ => report,
    }
}

/// Whether the report says only that the step which failed has not done its work.
pub fn is_work_left(report: &Report, task: &TaskId) -> bool {
    let mut actions = report.remedies.iter().flat_map(|remedy| &remedy.actions);
    actions.any(|NodeAction { node, action }| {
        *node == task.node && matches!(action, Action::RerunStep { step } if *step == task.step)
    })
}

pub fn rerun(node: &str, risk: Risk, steps: &[StepId], summary: &str) -> RemedyBuilder {
    let names = Vec::from_iter(steps.iter().map(|step| step.as_str()));
    let start = remedy(&format!("rerun-{}", names.join("-")), risk, summary);
    steps.iter().fold(start, |remedy, step| remedy.doing(node, Action::RerunStep { step: *step }))
}
