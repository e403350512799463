//! What kubewright works around, and the admin's own ssh or kubeadm would stumble over.

use kubewright_model::{Action, Probe, Risk, Severity, Version};

use super::packages::installed;
use crate::{
    causes::*,
    context::{Machine, RuleContext, tagged},
    explain::quote,
    report::{Report, remedy},
};

pub fn open_keys(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let open = tagged(cx.observe(machine, Probe::Surroundings)?, "open");
    let open: Vec<(&str, &str)> = open.filter_map(|line| line.split_once(' ')).collect();
    open.first()?;
    // Anybody may have added a key meanwhile, and sshd would then accept it.
    let summary = "Close it to others, once you have checked the keys in it";
    let close =
        open.iter().fold(remedy("restrict-keys", Risk::Trust, summary), |all, (_, path)| {
            all.doing(machine.name, Action::RestrictWriting { path: (*path).to_owned() })
        });
    let report = Report::of(SSH_AUTHORIZED_KEYS_PERMISSIONS).on(machine.name).error_if(false);
    let lines = open.iter().map(|(mode, path)| format!("{path} has mode {mode}"));
    Some(report.quoting(lines).offering(close))
}

/// Hardening that is meant, and that other tools fail on.
pub fn hardening(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let found = cx.observe(machine, Probe::Surroundings)?;
    let kinds = [
        (TMP_NOEXEC, "noexec", "Programs cannot run from a temporary directory"),
        (SUDO_REQUIRETTY, "requiretty", "sudo needs a terminal"),
        (SSH_MAX_SESSIONS, "sessions", "sshd allows few sessions"),
    ];
    let reports = kinds.into_iter().map(|(cause, tag, what)| {
        let summary = format!("{what} on {}. kubewright copes; other tools may not.", machine.name);
        let lines = tagged(found, tag).map(quote);
        machine.report(cause, summary).severity(Severity::Info).quoting(lines)
    });
    Some(reports.filter(|report| !report.evidence.is_empty()).collect())
}

pub fn noisy_shell(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let line = tagged(cx.observe(machine, Probe::Surroundings)?, "noisy").next()?;
    let summary = format!(
        "A shell start-up file on {} prints text. kubewright copes; scp and rsync do not.",
        machine.name
    );
    Some(machine.report(SSH_NOISY_SHELL_RC, summary).error_if(false).quoting([quote(line)]))
}

pub fn runtimes(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let sockets = Vec::from_iter(tagged(cx.observe(machine, Probe::Surroundings)?, "socket"));
    let summary = format!(
        "{} has several container runtimes, so a kubeadm run by hand needs --cri-socket.",
        machine.name
    );
    (sockets.len() > 1 && cx.is_for_kubernetes(machine))
        .then(|| machine.report(MULTIPLE_CRI_SOCKETS, summary).error_if(false).quoting(sockets))
}

pub fn conntrack(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    installed(machine, "kubeadm").filter(|version| *version < Version::new(1, 32, 0))?;
    let found = cx.observe(machine, Probe::Surroundings)?;
    let report = Report::of(CONNTRACK_MISSING).on(machine.name).error_if(!machine.is_member());
    found.lines().all(|line| line != "conntrack").then_some(report)
}

/// With a cluster file, kubewright names the node itself.
pub fn hostname(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let name = &machine.facts.hostname;
    let is_unnamed = machine.node.is_none() && !machine.is_member();
    let is_valid = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.');
    (is_unnamed && !is_valid && cx.is_for_kubernetes(machine))
        .then(|| machine.report(INVALID_NODE_NAME, format!("{name} cannot be a node's name.")))
}
