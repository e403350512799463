//! Exactly one control plane must hold the VIP.

use kubewright_model::{Packet, PacketKind};

use super::keepalived::setting;
use crate::prelude::*;

const VRRP_GROUP: Ipv4Addr = Ipv4Addr::new(224, 0, 0, 18);

causes! {
    VIP_NOT_HELD {
        meaning: "No control plane holds the VIP.",
        check: "The API answers on a control plane's own address, and `ip -4 address` shows the VIP on none of them.",
        fix(Safe): "Run `kubewright apply`. keepalived is stopped on every control plane, or stands back; its journal says why.",
    }
    VRRP_ADVERTS_BLOCKED {
        meaning: "The control planes do not hear each other's VRRP adverts, so several take the VIP, now or at the next election.",
        check: "More than one shows the VIP in `ip -4 address`, or `iptables -S` has a rule that drops protocol 112. A single node becoming master is a normal election.",
        fix(Disruptive): "Allow IP protocol 112 between the control planes.",
        signs: &[
            "vrrp | keepalived | vip & split brain | split-brain",
            "ufw block | _reject: | _drop: & proto=112 | proto=vrrp | dst=224.0.0.18",
            "send advert error & operation not permitted",
        ],
    }
}

rules! {
    Keepalived Cluster holders => VIP_NOT_HELD VRRP_ADVERTS_BLOCKED;
}

fn holders(cx: &RuleContext) -> Option<Vec<Report>> {
    let address = cx.cluster()?.vip.as_ref()?.address;
    let is_due = match cx.failed_task() {
        Some(task) => task.step != step::KEEPALIVED,
        None => cx
            .control_planes()
            .any(|m| m.facts.packages.contains_key("keepalived") && m.is_ours || m.is_member()),
    };
    is_due.then_some(())?;
    let holders: Vec<_> = cx.control_planes().filter(|m| m.holds(address)).collect();
    let mut reports = Vec::from_iter(cx.control_planes().filter_map(|it| drops_adverts(cx, it)));
    let report = match holders.len() {
        1 => return Some(reports),
        2.. if !reports.is_empty() => return Some(reports),
        0 => {
            if !cx.sees_all_control_planes() {
                let answer = cx.observe(cx.machines.first()?, Probe::AddressHolder { address })?;
                answer.trim().is_empty().then_some(())?;
            }
            Report::of(VIP_NOT_HELD)
                .saying(format!("No control plane holds the VIP {address}."))
                .quoting([format!("not on {}", names(cx.control_planes()))])
                .after(&[
                    KEEPALIVED_WRONG_INTERFACE,
                    KEEPALIVED_SCRIPT_NOT_FOUND,
                    KEEPALIVED_IN_FAULT,
                    VRID_CLASH,
                    VIP_IN_USE,
                ])
                .after_units(&["keepalived", "haproxy"])
        }
        _ => Report::of(VRRP_ADVERTS_BLOCKED)
            .saying(format!(
                "More than one control plane holds the VIP {address}: {}.",
                names(holders)
            ))
            .after(&[VRRP_AUTH_MISMATCH, KEEPALIVED_ORPHAN_PROCESS])
            .after_units(&["keepalived"]),
    };
    reports.push(report);
    Some(reports)
}

/// The holders do not always show it: the others give way to a deaf node that has the highest address.
fn drops_adverts(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let address_of = |it: &Machine| {
        let node = it.node.filter(|_| it.is_member())?;
        Some(cx.input.survey.vrrp_address(cx.cluster()?, node)?.addr())
    };
    let (name, own) = (machine.name, address_of(machine)?);
    let rules = cx.observe(machine, Probe::FilterRules);
    setting(cx, machine, "virtual_router_id")?;
    let group = setting(cx, machine, "adverts").is_none().then(|| {
        let named = setting(cx, machine, "vrrp_mcast_group4");
        named.and_then(|it| it.parse().ok()).unwrap_or(VRRP_GROUP)
    });
    let rule_for = |from, to, chain| {
        Packet { from, to: group.unwrap_or(to), kind: PacketKind::Vrrp }.dropped_by(rules?, chain)
    };
    let peers = cx.control_planes().filter(|peer| peer.name != name);
    let (peers, dropping): (Vec<_>, BTreeSet<_>) = peers
        .filter_map(|peer| {
            let other = address_of(peer)?;
            Some((peer, rule_for(other, own, "INPUT").or(rule_for(own, other, "OUTPUT"))?))
        })
        .unzip();
    dropping.first()?;
    let summary =
        format!("The firewall on {name} drops the VRRP adverts between it and {}.", names(peers));
    let report = machine.report(VRRP_ADVERTS_BLOCKED, summary);
    Some(
        report.quoting(dropping.into_iter().map(quote)).after(&[NODE_CUT_OFF, API_PORT_FIREWALLED]),
    )
}
