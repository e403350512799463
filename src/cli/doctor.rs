//! `doctor` and `explain`.

use std::path::Path;

use kubewright_model::{Finding, Masker, Operation, Outcome, Remedy, Risk, Severity};
use serde_json::json;

use super::{Ending, Flags, Headless, data, files, message, open_session, reports};

const LONGEST_LOG: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Apply the safe remedies, or those of the named findings whatever their risk
    #[arg(long, value_name = "ID[@NODE],...", num_args = 0.., require_equals = true, value_delimiter = ',')]
    fix: Option<Vec<String>>,
}

pub async fn examine(flags: &Flags, Arguments { fix }: Arguments) -> Ending {
    let cluster = files::load(flags)?;
    let mut headless = Headless::new(flags, open_session(flags)?.1)?;
    let mut ended = headless.operate(Operation::Doctor, &cluster).await;
    let mut tried: Vec<Finding> = Vec::new();
    // One at a time, looking again after each, since mending a cause often clears its symptoms.
    while let Some(names) = &fix {
        let is_new = |finding: &&Finding| {
            !tried.iter().any(|old| {
                (&old.id, &old.node, &old.remedies)
                    == (&finding.id, &finding.node, &finding.remedies)
            })
        };
        let mut untried = ended.findings.iter().flatten().filter(is_new);
        let Some((finding, remedy)) =
            untried.find_map(|finding| Some((finding, chosen(finding, names)?)))
        else {
            break;
        };
        headless.fix(finding, remedy).await;
        tried.push(finding.clone());
        ended = headless.operate(Operation::Doctor, &cluster).await;
    }
    if fix.is_some() && tried.is_empty() {
        message("Nothing was changed: no finding has a remedy that this --fix covers.");
    }
    reports::conclude(flags, Operation::Doctor, &ended);
    Ok(ended.outcome)
}

/// With no names, a safe remedy for a cause. Otherwise the one that is named, by its own id or its finding's.
fn chosen<'a>(finding: &'a Finding, names: &[String]) -> Option<&'a Remedy> {
    let mut automatic = finding.remedies.iter().filter(|remedy| !remedy.actions.is_empty());
    if names.is_empty() {
        let is_a_cause = finding.caused_by.is_none() && finding.severity != Severity::Info;
        return automatic.find(|remedy| remedy.risk == Risk::Safe && is_a_cause);
    }
    let is_named = |id: &str| {
        names.iter().any(|name| {
            name == id || finding.node.as_ref().is_some_and(|node| *name == format!("{id}@{node}"))
        })
    };
    automatic.find(|remedy| is_named(&finding.id) || is_named(&remedy.id))
}

pub fn explain(flags: &Flags, log: &Path) -> Ending {
    let text = Masker::default().mask(&String::from_utf8_lossy(&files::read(log, LONGEST_LOG)?));
    let findings = kubewright_doctor::explain(&text);
    if flags.json {
        data(&json!({ "findings": findings }).to_string());
    } else {
        data(reports::findings(&findings).trim_end());
    }
    Ok(Outcome::Succeeded)
}

#[cfg(test)]
mod tests {
    use kubewright_model::{Action, NodeAction};

    use super::*;

    #[test]
    fn a_risky_remedy_runs_only_when_named_for_its_node() {
        let actions = vec![NodeAction { node: "a".into(), action: Action::ResetNode }];
        let remedy = Remedy {
            id: "reset".into(),
            summary: String::new(),
            risk: Risk::Destructive,
            details: vec![],
            actions,
        };
        let finding = Finding {
            id: "leftover".into(),
            node: Some("a".into()),
            severity: Severity::Error,
            summary: String::new(),
            evidence: vec![],
            caused_by: None,
            remedies: vec![remedy],
        };
        let runs = |names: &[&str]| {
            chosen(&finding, &names.iter().map(|name| name.to_string()).collect::<Vec<_>>())
                .is_some()
        };
        assert!(!runs(&[]) && !runs(&["leftover@b"]) && !runs(&["other"]));
        assert!(runs(&["leftover"]) && runs(&["other", "leftover@a"]) && runs(&["reset@a"]));
    }
}
