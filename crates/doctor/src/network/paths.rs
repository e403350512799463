//! Whether packets get from one node to another.

use kubewright_model::{FirewallMode, Packet, PacketKind, bypasses_proxy};

use super::{
    blame::Path,
    cut_off::{Attempt, is_cut_off, tries},
};
use crate::{prelude::*, rerun::rerun};

causes! {
    API_PORT_FIREWALLED {
        meaning: "A firewall blocks a port that the cluster needs between its nodes.",
        check: "The port answers on the node itself, and not from another node that can reach its SSH port.",
        fix(Trust): "Open 6443, the VIP's port, 2379, 2380 and 10250 to the other nodes.",
        signs: &["ufw block | _reject: | _drop: & dpt=6443 | dpt=16443 | dpt=10250 | dpt=2379 | dpt=2380"],
    }
    ENDPOINT_UNREACHABLE {
        meaning: "The node cannot connect to the load balancer named in `endpoint`.",
        check: "See whether its name resolves on the node, and whether it forwards the port to the control planes.",
        fix(Safe): "Fix the load balancer or its DNS name.",
    }
    PROXY_INTERCEPTS_CLUSTER_TRAFFIC {
        meaning: "Traffic inside the cluster is being sent to an HTTP proxy.",
        check: "Look for https_proxy in the environment of kubeadm, the kubelet and containerd.",
        fix(Safe): "Add the VIP, the nodes and both ranges to NO_PROXY.",
        signs: &[
            "[warning httpproxy",
            "proxyconnect tcp & :6443 | :16443 | :10250 | 10.96.0.1 | unable to connect to the server & !/v2/",
            ":6443 | :10250 | :16443 & : forbidden | : service unavailable | : gateway timeout | : bad gateway | : tunnel connection failed | proxy authentication required | cannotconnect & !is forbidden & !user system: & !user=",
            "unable to connect to the server: forbidden | unable to connect to the server: service unavailable",
        ],
    }
}

rules! {
    Haproxy Cluster firewall => API_PORT_FIREWALLED;
    Member  Node    endpoint => ENDPOINT_UNREACHABLE;
    Member  Node    proxy    => PROXY_INTERCEPTS_CLUSTER_TRAFFIC;
}

fn firewall(cx: &RuleContext) -> Option<Vec<Report>> {
    // A program that keeps crashing may listen during one probe and not the next.
    const SHUT_PORTS: [FindingId; 2] = [ADVERTISE_ADDRESS_NOT_LOCAL, ETCD_STALE_DATA_DIR];
    let is_involved = |m: &Machine| cx.failed_task().is_none() || cx.failed_on(m);
    let connected = Vec::from_iter(cx.machines.iter().filter(|machine| !is_cut_off(cx, machine)));
    // Workers have no business with each other's ports.
    let planes = Vec::from_iter(connected.iter().copied().filter(|it| it.is_control_plane));
    let pairs = connected.iter().flat_map(|to| {
        let callers = if to.is_control_plane { &connected } else { &planes };
        callers.iter().map(move |from| (*from, *to))
    });
    let pairs = pairs.filter(|(from, to)| is_involved(from) || is_involved(to));
    let all = Vec::from_iter(pairs.flat_map(|(from, to)| tries(cx, from, to)));
    let blocked = all.iter().filter(|it| !it.is_open).map(|it| (it, culprit(cx, it, &all)));
    let blocked = Vec::from_iter(blocked);
    let reports = connected.iter().filter_map(|machine| {
        let name = machine.name;
        let own = Vec::from_iter(blocked.iter().filter(|(_, (node, _))| *node == name));
        own.first()?;
        let summary = match own.iter().any(|(attempt, _)| attempt.to.name == name) {
            true => format!("{name} listens on ports that other nodes cannot reach."),
            false => format!("{name} cannot reach ports that other nodes listen on."),
        };
        let report = machine
            .report(API_PORT_FIREWALLED, summary)
            .quoting(own.iter().map(|(attempt, _)| &attempt.line))
            .quoting(own.iter().filter_map(|(_, (_, rule))| rule.map(quote)));
        Some(offer_to_open(cx, machine, report))
    });
    Some(reports.map(|report| report.after(&SHUT_PORTS)).collect())
}

/// The node that blocks an attempt, with its rule if that can be told.
fn culprit<'a>(
    cx: &RuleContext<'a>,
    attempt: &Attempt<'a>,
    all: &[Attempt],
) -> (&'a str, Option<&'a str>) {
    let Attempt { from, to, port, .. } = *attempt;
    let rule = |machine: &Machine<'a>, chain: &str| {
        let packet =
            Packet { from: from.address?, to: to.address?, kind: PacketKind::Tcp(Some(port)) };
        let rule = packet.dropped_by(cx.observe(machine, Probe::FilterRules)?, chain)?;
        Some((machine.name, Some(rule)))
    };
    let on_port = all.iter().filter(|it| it.port == port);
    let paths = on_port.map(|it| Path { from: it.from.name, to: it.to.name, works: it.is_open });
    let own = Path { from: from.name, to: to.name, works: false };
    let by_pattern = (own.blame(&Vec::from_iter(paths)), None);
    rule(from, "OUTPUT").or(rule(to, "INPUT")).unwrap_or(by_pattern)
}

/// For a firewall that was turned on after the build.
fn offer_to_open(cx: &RuleContext, machine: &Machine, report: Report) -> Report {
    let opens = machine.is_ours && cx.cluster().is_some_and(|it| it.firewall == FirewallMode::Open);
    let Some(firewall) = machine.facts.firewalls.first().filter(|_| opens) else { return report };
    let summary = format!("Add the cluster's ports to {firewall}");
    report.offering(rerun(machine.name, Risk::Safe, &[step::FIREWALL], &summary))
}

fn endpoint(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let endpoint = cx.cluster()?.endpoint.as_ref()?;
    cx.control_planes().find(|peer| peer.runs("kube-apiserver"))?;
    let probe = Probe::Connect { host: endpoint.host.clone(), port: endpoint.port };
    let answer = Some(cx.observe(machine, probe)?.trim()).filter(|answer| *answer != "open")?;
    Some(
        Report::of(ENDPOINT_UNREACHABLE)
            .on(machine.name)
            .quoting([format!("{endpoint}: {answer}")]),
    )
}

fn proxy(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    // No proxy is used for a loopback address.
    (!cx.balances_per_node()).then_some(())?;
    let (host, port) = match cx.cluster().and_then(|cluster| cluster.shared_endpoint()) {
        Some(endpoint) => (endpoint.host, endpoint.port),
        None => (cx.control_planes().next()?.address?.to_string(), cx.api_port()),
    };
    let environment = cx.observe(machine, Probe::KubeletProxy)?;
    environment.lines().find(|line| *line == "proxy")?;
    let exceptions = tagged(environment, "except").next().unwrap_or_default();
    let covers = |entry| bypasses_proxy(entry, &host, port);
    let summary = format!("The kubelet on {} reaches {host} through a proxy.", machine.name);
    let report = machine
        .report(PROXY_INTERCEPTS_CLUSTER_TRAFFIC, summary)
        .quoting([quote(&format!("NO_PROXY={exceptions}"))]);
    // Some proxies do pass it on.
    (!exceptions.split(',').any(covers))
        .then(|| report.error_if(!machine.live.is_some_and(|live| live.ready)))
}
