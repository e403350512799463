//! keepalived's configuration, against the node and against the other control planes.

use kubewright_model::{Phase, Probe, Risk, Vrrp};

use super::{addresses::interfaces, services::restart};
use crate::{
    causes::*,
    context::{Machine, RuleContext, tagged},
    explain::{Log, quote},
    report::Report,
};

fn setting<'a>(cx: &RuleContext<'a>, machine: &Machine, key: &'a str) -> Option<&'a str> {
    tagged(cx.observe(machine, Probe::Keepalived)?, key).next()
}

pub fn interface(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let wanted = setting(cx, machine, "interface")?;
    machine.facts.interfaces.iter().all(|known| known.name != wanted).then(|| {
        let summary =
            format!("keepalived is set to use {wanted}, which {} does not have.", machine.name);
        machine.report(KEEPALIVED_WRONG_INTERFACE, summary).quoting(interfaces(machine))
    })
}

pub fn script(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let name = machine.name;
    if let Some(line) = setting(cx, machine, "check").filter(|l| l.ends_with("returning 127")) {
        let summary = format!("keepalived's check on {name} calls a command that is not there.");
        return Some(machine.report(KEEPALIVED_SCRIPT_NOT_FOUND, summary).quoting([quote(line)]));
    }
    let scripts = tagged(cx.observe(machine, Probe::Keepalived)?, "script");
    // Every script is asked about in the same round.
    let reports = scripts.filter_map(|path| script_file(cx, machine, path));
    Vec::from_iter(reports).into_iter().next()
}

fn script_file(cx: &RuleContext, machine: &Machine, path: &str) -> Option<Report> {
    let name = machine.name;
    path.strip_prefix('/')?;
    let levels = cx.observe(machine, Probe::Ownership { path: path.to_owned() })?;
    if levels.trim().is_empty() {
        let summary = format!("keepalived's check script {path} is missing on {name}.");
        return Some(machine.report(KEEPALIVED_SCRIPT_NOT_FOUND, summary));
    }
    let is_open = |level: &&str| {
        let mut words = level.split(' ');
        let (owner, mode) =
            (words.next(), words.next().and_then(|m| u32::from_str_radix(m, 8).ok()));
        owner != Some("root") || mode.is_some_and(|mode| mode & 0o002 != 0 && mode & 0o1000 == 0)
    };
    let open: Vec<&str> = levels.lines().filter(is_open).collect();
    let summary = format!("Someone other than root can change {path} on {name}.");
    (!open.is_empty()).then(|| machine.report(KEEPALIVED_SCRIPT_INSECURE, summary).quoting(open))
}

pub fn agreement(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let peers = cx.control_planes().filter(|m| m.facts.packages.contains_key("keepalived"));
    let identity = |m| setting(cx, m, "password").zip(setting(cx, m, "virtual_router_id"));
    let all: Vec<_> = peers.filter_map(|peer| Some((peer.name, identity(peer)?))).collect();
    let own = identity(machine)?;
    let followers = |wanted| all.iter().filter(|(_, theirs)| *theirs == wanted).count();
    let (peer, usual) = *all.iter().rev().max_by_key(|(_, theirs)| followers(*theirs))?;
    if own != usual {
        let what = if own.0 == usual.0 { "router id" } else { "password" };
        let summary = format!("keepalived has another {what} on {} than on {peer}.", machine.name);
        return Some(machine.report(VRRP_AUTH_MISMATCH, summary));
    }
    // If ours all agree, whatever keepalived is turning away comes from strangers.
    let said = Vec::from_iter(tagged(cx.observe(machine, Probe::Keepalived)?, "said")).join("\n");
    let mut complaints = Log::new(&said).reports().into_iter();
    let complaint =
        complaints.find(|report| [VRID_CLASH, VRRP_AUTH_MISMATCH].contains(&report.cause))?;
    let summary = format!("{} hears another VRRP group with router id {}.", machine.name, own.1);
    (followers(own) == all.len())
        .then(|| machine.report(VRID_CLASH, summary).quoting(complaint.evidence))
}

/// A control plane that would not take the VIP if its holder failed.
pub fn fault(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    // While a node is being built, its checks come and go.
    cx.failed_task().is_none_or(|task| task.phase == Phase::Verify).then_some(())?;
    let (name, vrrp) = (machine.name, Vrrp::parse(cx.observe(machine, Probe::Vrrp)?));
    // A service that is down has a finding of its own.
    let obstacle = vrrp.obstacle().filter(|_| vrrp.stopped.is_empty())?;
    let summary = format!("{name} could not take the VIP: {obstacle}.");
    let report = machine.report(KEEPALIVED_IN_FAULT, summary).after(&[
        KEEPALIVED_WRONG_INTERFACE,
        KEEPALIVED_SCRIPT_NOT_FOUND,
        KEEPALIVED_SCRIPT_INSECURE,
        HAPROXY_CONFIG_INVALID,
        ETCD_STALE_DATA_DIR,
    ]);
    Some(match vrrp.is_stuck() {
        true => report
            .offering(restart(machine, "keepalived", Risk::Safe, "Restart keepalived".to_owned()))
            .advising("Run `kubewright apply`, so that it does not happen again at the next boot."),
        false => report.advising("Run that check, from /etc/keepalived/keepalived.conf, by hand."),
    })
}
