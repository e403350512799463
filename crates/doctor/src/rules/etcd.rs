//! etcd's members, against the nodes that should be them.

use std::net::Ipv4Addr;

use kubewright_model::{Action, Probe, Risk};

use super::{leftovers::reset, rejoin::then_join, services::processes};
use crate::{
    causes::*,
    context::{Machine, RuleContext, names, value},
    report::{RemedyBuilder, Report, remedy},
};

pub fn quorum(cx: &RuleContext) -> Option<Vec<Report>> {
    let survey = cx.input.survey;
    let listed = cx.cluster()?.control_planes().map(|node| node.name.as_str());
    let was_member =
        |machine: &Machine| machine.facts.kube.completed || machine.facts.kube.etcd_data;
    let members: Vec<&str> =
        listed.filter(|name| cx.machine(name).is_none_or(was_member)).collect();
    let up: Vec<&Machine> = cx.control_planes().filter(|m| m.runs("etcd")).collect();
    // With none up, whatever stopped them all is the story.
    if survey.live.is_some() || up.is_empty() || up.len() * 2 > members.len() {
        return None;
    }
    let down = members.iter().filter(|name| up.iter().all(|machine| machine.name != **name));
    let down = down.map(|name| match cx.machine(name) {
        Some(_) => format!("{name}: etcd is not running"),
        None => format!("{name}: not reached"),
    });
    let report = Report::of(ETCD_QUORUM_LOST)
        .saying(format!(
            "Only {} of etcd's {} members can be seen running.",
            up.len(),
            members.len()
        ))
        .quoting(down)
        .quoting([format!("running on {}", names(up.iter().copied()))])
        .advising("First try to bring the missing members back: that loses nothing.");
    Some(vec![report.offering(rebuild(cx, &up).into_iter().flatten())])
}

/// Starts etcd afresh from the survivor that has seen the most, and joins the others to it.
fn rebuild(cx: &RuleContext, up: &[&Machine]) -> Option<RemedyBuilder> {
    let progress = |machine: &Machine| -> Option<u64> {
        value(cx.observe(machine, Probe::EtcdStatus)?, "\"RaftIndex\"")?.parse().ok()
    };
    let members = || cx.control_planes().filter(|machine| machine.is_member());
    (cx.is_doctor() && members().all(|machine| machine.is_ours)).then_some(())?;
    let survivors = up.iter().filter(|machine| machine.is_member());
    let rank = |machine| if up.len() > 1 { progress(machine) } else { Some(0) };
    let ranked: Vec<_> = survivors.map(|machine| Some((rank(*machine)?, *machine))).collect();
    // One that does not say may be the furthest ahead.
    let ranked = ranked.into_iter().collect::<Option<Vec<_>>>()?;
    let (_, survivor) = ranked.into_iter().max_by_key(|(rank, _)| *rank)?;
    let others: Vec<&Machine> = members().filter(|other| other.name != survivor.name).collect();
    let summary = format!(
        "Rebuild etcd from the data on {}, and join the other control planes again. Writes that it had \
         not received are lost. Make sure first that those which were not reached are really off",
        survivor.name
    );
    let start = remedy("rebuild-etcd", Risk::Destructive, summary)
        .doing(survivor.name, Action::RebuildEtcd);
    let reset = others.iter().fold(start, |all, other| all.doing(other.name, Action::ResetNode));
    Some(then_join(cx, reset, &others))
}

/// A line of `etcdctl member list`.
struct Member<'a> {
    line: &'a str,
    id: &'a str,
    address: Ipv4Addr,
    is_learner: bool,
}

fn parse(line: &str) -> Option<Member<'_>> {
    let fields: Vec<&str> = line.split(", ").collect();
    let address = fields.get(3)?.rsplit_once(':')?.0.rsplit('/').next()?.parse().ok()?;
    Some(Member { line, id: fields.first()?, address, is_learner: fields.last() == Some(&"true") })
}

pub fn members(cx: &RuleContext) -> Option<Vec<Report>> {
    // Without a quorum the question would only time out.
    let live = cx.live()?;
    let asked = cx.machine(&live.answered_by).filter(|m| m.is_member() && m.runs("etcd"))?;
    let members = cx.observe(asked, Probe::EtcdMembers)?.lines().filter_map(parse);
    let members: Vec<Member> = members.collect();
    let is_listed = |m: &Machine| members.iter().any(|member| m.holds(member.address));
    let is_shut_out = |m: &&Machine| {
        let has_moved = m.live.and_then(|live| live.address).is_some_and(|old| !m.holds(old));
        m.is_member() && m.facts.kube.etcd_data && is_listed(asked) && !is_listed(m) && !has_moved
    };
    let shut_out = cx.control_planes().filter(is_shut_out).map(|machine| {
        let summary =
            format!("{} has etcd data, and is no longer one of its members.", machine.name);
        machine.report(ETCD_STALE_DATA_DIR, summary).after(&[CLUSTER_CA_CHANGED])
    });
    let shut_out: Vec<Report> = shut_out.collect();
    let report = |member: Member| {
        let report = judge(cx, &member)?.quoting([member.line]);
        // The list was answered, so there is a quorum, and losing a dead member only widens it.
        let remove = remedy("remove-etcd-member", Risk::Destructive, "Remove the dead member")
            .doing(asked.name, Action::RemoveEtcdMember { id: member.id.to_owned() });
        let is_stale = report.cause == ETCD_STALE_MEMBER;
        Some(if is_stale { report.offering(remove) } else { report })
    };
    Some(members.into_iter().filter_map(report).chain(shut_out).collect())
}

fn judge(cx: &RuleContext, member: &Member) -> Option<Report> {
    let address = Some(member.address);
    let Some(machine) = cx.machines.iter().find(|machine| machine.address == address) else {
        let survey = cx.input.survey;
        let is_listed = cx.cluster()?.nodes.iter().any(|node| survey.address_of(node) == address);
        let is_registered = cx.live()?.nodes.iter().any(|node| node.address == address);
        let summary =
            format!("etcd lists a member at {}, which is no node of the cluster.", member.address);
        return (!is_listed && !is_registered)
            .then(|| Report::of(ETCD_STALE_MEMBER).saying(summary));
    };
    let name = machine.name;
    let has_etcd = machine.facts.kube.etcd_data || machine.runs("etcd");
    if has_etcd && !member.is_learner {
        return None;
    }
    if processes(cx.observe(machine, Probe::Processes)?).any(|p| p.name == "kubeadm") {
        let report = machine.report(ETCD_CONCURRENT_JOIN, format!("{name} is still joining etcd."));
        return Some(report.error_if(!cx.is_doctor()));
    }
    Some(if has_etcd {
        let summary = format!("{name} joined etcd as a learner and never caught up.");
        // A learner has no vote, and no data that the leader lacks.
        let reset = reset(machine).into_iter().filter(|_| machine.is_ours);
        machine
            .report(ETCD_LEARNER_NOT_SYNCING, summary)
            .after_anywhere(&[API_PORT_FIREWALLED])
            .offering(reset)
    } else {
        machine.report(
            ETCD_STALE_MEMBER,
            format!("etcd still lists {name}, which has none of its data."),
        )
    })
}
