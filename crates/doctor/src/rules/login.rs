//! Nodes that could not be logged in to.

use kubewright_model::{Action, Failure, Risk};

use crate::{
    Stage,
    causes::*,
    context::RuleContext,
    explain::{Log, quote},
    named::named_by,
    report::{Report, remedy},
};

pub fn unreachable(cx: &RuleContext) -> Option<Vec<Report>> {
    let survey = cx.input.survey;
    if let Stage::Failed { task, failure } = cx.input.stage {
        let key_is_refused = failure.changed_host_key.as_ref().is_some_and(|changed| {
            let seen = cx.machine(&task.node).map(|machine| &machine.facts.login.host_key);
            seen.is_none_or(|key| !key.contains(&changed.new_fingerprint))
        });
        let latest = survey.unreachable.get(&task.node).or(key_is_refused.then_some(failure))?;
        return Some(vec![describe(&task.node, latest)]);
    }
    let reports = survey.unreachable.iter().map(|(name, failure)| {
        let report = describe(name, failure);
        let node = cx.cluster().and_then(|cluster| cluster.machine(name));
        let may_hold_a_cluster =
            node.is_some_and(|n| n.is_control_plane()) && survey.live.is_none();
        if cx.is_preflight() && may_hold_a_cluster {
            let why =
                "It may already hold this cluster, so nothing is built until it has been seen.";
            report.guarding_data().quoting([why])
        } else {
            report.error_if(cx.is_doctor())
        }
    });
    Some(reports.collect())
}

fn describe(node: &str, failure: &Failure) -> Report {
    if let Some(changed) = &failure.changed_host_key {
        let (host, port) = (changed.host.clone(), changed.port);
        let summary = format!("Trust the new key, once you have checked it on {node}'s console");
        return Report::of(SSH_HOST_KEY_CHANGED)
            .on(node)
            .quoting([
                format!("old: {} (from {})", changed.old_fingerprint, changed.old_source),
                format!("new: {} (offered just now by {host}:{port})", changed.new_fingerprint),
            ])
            .with_check()
            .offering(
                remedy("trust-host-key", Risk::Trust, summary)
                    .doing(node, Action::TrustHostKey { host, port, key: changed.new_key.clone() }),
            );
    }
    let text = format!("{}\n{}", failure.output.join("\n"), failure.message);
    let said = Log::new(&text).reports().first().map(|report| report.cause);
    let id = failure.cause.as_deref().unwrap_or(said.unwrap_or(SSH_UNREACHABLE).id);
    named_by(id, failure).on(node).quoting(failure.output.iter().map(|line| quote(line)))
}
