//! A node that the jump host reaches, and the other nodes do not.

use crate::prelude::*;

causes! {
    NODE_CUT_OFF {
        meaning: "No traffic passes between this node and the others, which reach each other.",
        check: "From the node, try any port of another. Look at its switch port, VLAN, routes and firewall.",
        fix(Safe): "Restore the path between it and the other nodes. It then rejoins by itself.",
    }
}

rules! {
    Checkup Node cut_off => NODE_CUT_OFF;
}

/// The ports on `to` that `from` has business with, and on which the right program is listening.
fn open_to(cx: &RuleContext, from: &Machine, to: &Machine) -> Vec<u16> {
    let mut wanted = Vec::new();
    if to.is_control_plane {
        wanted.push(cx.api_port());
        wanted.extend(cx.cluster().and_then(|cluster| Some(cluster.vip.as_ref()?.port)));
    }
    if from.is_control_plane {
        wanted.push(10250);
        wanted.extend([2379, 2380].into_iter().filter(|_| to.is_control_plane));
    }
    let address = to.address.map(|address| address.to_string()).unwrap_or_default();
    wanted.retain(|port| {
        let mut listeners = to.facts.listeners.iter().filter(|listener| listener.port == *port);
        listeners.any(|l| ["*", "0.0.0.0", "[::]", &address].contains(&l.address.as_str()))
    });
    wanted
}

pub struct Attempt<'a> {
    pub port: u16,
    pub is_open: bool,
    /// Both ends and the answer, as evidence.
    pub line: String,
    pub from: &'a Machine<'a>,
    pub to: &'a Machine<'a>,
}

/// Each of those ports that was tried.
pub fn tries<'a>(cx: &RuleContext, from: &'a Machine<'a>, to: &'a Machine<'a>) -> Vec<Attempt<'a>> {
    let ports = open_to(cx, from, to).into_iter().filter(|_| from.name != to.name);
    let attempt = |port| {
        let host = to.address?.to_string();
        let answer = cx.observe(from, Probe::Connect { host: host.clone(), port })?.trim();
        let line = format!("{} to {host}:{port}: {answer}", from.name);
        Some(Attempt { port, is_open: answer == "open", line, from, to })
    };
    ports.filter_map(attempt).collect()
}

fn cut_off(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let others = || cx.machines.iter().filter(|other| other.name != machine.name);
    let planes = || cx.control_planes().filter(|other| other.name != machine.name);
    let out = Vec::from_iter(planes().flat_map(|other| tries(cx, machine, other)));
    let back = Vec::from_iter(planes().flat_map(|other| tries(cx, other, machine)));
    let is_open = |attempt: &Attempt| attempt.is_open;
    // One way only is a firewall's rule.
    if out.is_empty() || back.is_empty() || out.iter().chain(&back).any(is_open) {
        return None;
    }
    others().find(|from| planes().any(|to| tries(cx, from, to).iter().any(is_open)))?;
    let lines = [&out[0], &back[0]].map(|attempt| &attempt.line);
    let summary = format!("{} is cut off from the other nodes.", machine.name);
    Some(machine.report(NODE_CUT_OFF, summary).quoting(lines))
}

pub fn is_cut_off(cx: &RuleContext, machine: &Machine) -> bool {
    cx.is_doctor() && cut_off(cx, machine).is_some()
}

/// The finding that explains whatever else is amiss with the cluster's parts on this report's node.
pub fn cause_of(report: &Report, all: &[Report]) -> Option<FindingId> {
    let is_near = |other: &&Report| report.node.is_none() || report.node == other.node;
    all.iter().filter(is_near).map(|other| other.id).find(|id| *id == NODE_CUT_OFF)
}
