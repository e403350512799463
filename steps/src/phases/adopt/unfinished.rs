//! Sets aside an init or join that something else left half done, since kubeadm cannot resume one.
//!
//! Preflight has refused any node whose data a cluster may depend on, and the reset looks again for itself.

use kubewright_model::{Answer, Facts, Question};

use crate::{framework::prelude::*, phases::remedy::reset_claimed};

pub(super) struct Unfinished;

fn is_unfinished(facts: &Facts) -> bool {
    facts.kube.is_touched() && !facts.kube.completed
}

#[async_trait]
impl Step for Unfinished {
    const TITLE: &'static str = "undoing the unfinished init or join";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let is_due = cx.facts.record.is_none()
            && is_unfinished(cx.facts)
            && is_unfinished(&cx.machine.facts().await?);
        let summary = "undo the unfinished init or join, keeping a backup on the node";
        Ok(Inspection::of(is_due.then(|| Change::new(summary).with_risk(Risk::Destructive))))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let name = &cx.node.name;
        let question = Question::Confirm {
            text: format!(
                "An init or join on {name} did not finish. Reset {name} alone, keeping a backup, and start it again?"
            ),
            risk: Risk::Destructive,
            type_to_confirm: Some(name.clone()),
        };
        if !cx.cluster.adopt || !matches!(cx.reporter.ask(question).await, Answer::Yes) {
            let message = format!(
                "{name} keeps its unfinished init or join; `kubewright doctor --fix=leftover-kubeadm-state@{name}` undoes it"
            );
            return Err(Failure::new(message).caused_by(finding::LEFTOVER_KUBEADM_STATE));
        }
        // The survey is from before the node was claimed.
        let facts = cx.machine.facts().await?;
        reset_claimed(&Context { facts: &facts, ..*cx }).await
    }
}
