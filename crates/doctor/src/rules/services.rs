//! Services that should be running, and what their journals say when they are not.

use kubewright_model::{Action, Probe, Risk};

use super::steps::rerun;
use crate::{
    causes::*,
    context::{Machine, RuleContext, value},
    explain::Log,
    report::{RemedyBuilder, Report, remedy},
};

pub struct Unit<'a>(&'a str);

impl<'a> Unit<'a> {
    pub fn of(cx: &RuleContext<'a>, machine: &Machine, unit: &str) -> Option<Self> {
        cx.observe(machine, Probe::UnitState { unit: unit.to_owned() }).map(Self)
    }

    pub fn get(&self, property: &str) -> &'a str {
        value(self.0, property).unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.get("ActiveState"), "active" | "reloading")
    }

    /// Not running, and not on its way up or down either.
    pub fn is_down(&self) -> bool {
        self.get("ActiveState") == "inactive" || self.has_crashed()
    }

    pub fn is_masked(&self) -> bool {
        self.get("LoadState") == "masked" || self.get("UnitFileState").starts_with("masked")
    }

    /// Somebody means it to run.
    pub fn is_wanted(&self) -> bool {
        self.is_running() || self.has_crashed() || self.get("UnitFileState") == "enabled"
    }

    /// It was started and did not stay up, as opposed to having been stopped.
    pub fn has_crashed(&self) -> bool {
        self.get("ActiveState") == "failed" || self.get("SubState").starts_with("auto-restart")
    }
}

pub struct Process<'a> {
    pub pid: u32,
    pub name: &'a str,
    /// The last part of its control group.
    pub unit: &'a str,
}

pub fn processes(text: &str) -> impl Iterator<Item = Process<'_>> {
    text.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        Some(Process { pid: words.next()?.parse().ok()?, name: words.next()?, unit: words.next()? })
    })
}

pub fn journal<'a>(cx: &RuleContext<'a>, machine: &Machine, unit: &str) -> Option<Log<'a>> {
    cx.observe(machine, Probe::Journal { unit: unit.to_owned() }).map(Log::new)
}

/// What a log says of those causes that could be behind the symptom at hand.
pub fn blamed(log: &Log, machine: &Machine, suspects: &[&Cause]) -> Vec<Report> {
    let mut reports = log.reports();
    reports.retain(|report| report.blocks() && suspects.contains(&report.cause));
    reports.into_iter().map(|report| report.on(machine.name)).collect()
}

pub fn restart(machine: &Machine, unit: &str, risk: Risk, summary: String) -> RemedyBuilder {
    remedy(&format!("restart-{unit}"), risk, summary)
        .doing(machine.name, Action::RestartUnit { unit: unit.to_owned() })
}

/// `in_journal` are the causes that its journal may name; `elsewhere`, those that other rules find.
fn check(
    cx: &RuleContext,
    machine: &Machine,
    (unit, cause): (&'static str, &'static Cause),
    in_journal: &[&'static Cause],
    elsewhere: &[&'static Cause],
) -> Option<Vec<Report>> {
    let (name, state) = (machine.name, Unit::of(cx, machine, unit)?);
    if state.is_running() && !state.is_masked() {
        return None;
    }
    let line = ["LoadState", "ActiveState", "SubState", "Result"]
        .map(|property| format!("{property}={}", state.get(property)))
        .join(" ");
    let report = |how: &str| {
        let mut report = machine.report(cause, format!("{unit} {how} on {name}."));
        report.unit = Some(unit);
        report.quoting([format!("{unit}.service: {line}")])
    };
    if state.get("LoadState") == "not-found" {
        return Some(vec![report("is not installed").advising("Run `kubewright apply`.")]);
    }
    if state.is_masked() {
        // A mask is how an admin keeps a unit down, so a bare `--fix` leaves it.
        let remedy = remedy(
            &format!("restart-{unit}"),
            Risk::Disruptive,
            format!("Unmask and start {unit}"),
        )
        .doing(name, Action::UnmaskUnit { unit: unit.to_owned() })
        .doing(name, Action::RestartUnit { unit: unit.to_owned() });
        return Some(vec![report("is masked").offering(remedy)]);
    }
    let start = restart(machine, unit, Risk::Safe, format!("Start {unit}"));
    if !state.has_crashed() {
        // Starting it is the work of the step that failed.
        if cx.failed_task().is_some_and(|task| task.node == name && task.step == unit) {
            return None;
        }
        return Some(vec![report("is not running").after(elsewhere).offering(start)]);
    }
    let log = journal(cx, machine, unit);
    let mut reports = log.as_ref().map_or(Vec::new(), |log| blamed(log, machine, in_journal));
    let lines = log.filter(|_| reports.is_empty()).map_or(Vec::new(), |log| log.most_relevant());
    let crash = report("stops each time it is started").quoting(lines).offering(start);
    reports.push(crash.after(in_journal).after(elsewhere));
    Some(reports)
}

pub fn containerd(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let unit = ("containerd", CONTAINERD_NOT_RUNNING);
    let elsewhere =
        [CONTAINERD_CRI_CONFIG_INVALID, DISK_PRESSURE, CONTAINERD_ORPHAN_PROCESS, STALE_PID_FILE];
    check(cx, machine, unit, &[], &elsewhere)
}

pub fn haproxy(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let elsewhere = [
        STALE_PID_FILE,
        HAPROXY_PORT_TAKEN,
        HAPROXY_BIND_NONLOCAL,
        HAPROXY_CONFIG_NO_FINAL_NEWLINE,
        HAPROXY_CONFIG_INVALID,
    ];
    check(cx, machine, ("haproxy", SERVICE_STOPPED), &[HAPROXY_SELINUX_PORT], &elsewhere)
}

pub fn keepalived(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    // systemd declines to start it without one, and calls that success.
    if machine.is_ours && cx.observe(machine, Probe::Keepalived) == Some("") {
        let summary = format!("keepalived has no configuration on {}.", machine.name);
        let mut report = machine.report(SERVICE_STOPPED, summary);
        report.unit = Some("keepalived");
        let write = rerun(machine.name, SERVICE_STOPPED, &["keepalived"], "Configure and start it");
        return Some(vec![report.offering(write)]);
    }
    let elsewhere = [KEEPALIVED_ORPHAN_PROCESS, KEEPALIVED_WRONG_INTERFACE, STALE_PID_FILE];
    check(cx, machine, ("keepalived", SERVICE_STOPPED), &[], &elsewhere)
}

pub fn kubelet(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let state = Unit::of(cx, machine, "kubelet");
    let is_configured = !cx.observe(machine, Probe::KubeletConfig)?.trim().is_empty();
    let mut reports = Vec::new();
    if !is_configured {
        // Until kubeadm writes the file, the kubelet is meant to keep failing.
        if !machine.is_member() && !state?.is_masked() {
            return None;
        }
        let summary = format!("{} has lost /var/lib/kubelet/config.yaml.", machine.name);
        reports
            .extend(machine.is_member().then(|| machine.report(KUBELET_CONFIG_MISSING, summary)));
    }
    let in_journal = [CGROUP_V1_UNSUPPORTED, CGROUP_DRIVER_MISMATCH, COMPONENT_FLAG_INVALID];
    let elsewhere = [
        KUBELET_CONFIG_MISSING,
        SWAP_ENABLED,
        CONTAINERD_NOT_RUNNING,
        CONTAINERD_CRI_DISABLED,
        CONTAINERD_CRI_CONFIG_INVALID,
        CONTAINERD_TOO_OLD,
        KUBELET_CLIENT_CERT_EXPIRED,
        PORT_IN_USE,
    ];
    let unit = ("kubelet", SERVICE_STOPPED);
    reports.extend(check(cx, machine, unit, &in_journal, &elsewhere).unwrap_or_default());
    Some(reports)
}
