//! Whether packets get from one node to another.

use std::{collections::BTreeMap, net::Ipv4Addr};

use ipnet::Ipv4Net;
use kubewright_model::Probe;

use crate::{
    causes::*,
    context::{Machine, RuleContext, tagged},
    explain::quote,
    report::Report,
};

pub fn mtu(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let mtu = |m: &Machine| Some(m.facts.interface_holding(m.address?)?.mtu);
    let (name, own) = (machine.name, mtu(machine)?);
    let is_neighbour = |other: &&Machine| {
        other.name == name
            || other.address.is_some_and(|a| machine.facts.interface_reaching(a).is_some())
    };
    let neighbours = || cx.machines.iter().filter(is_neighbour);
    let mut followers = BTreeMap::new();
    neighbours().for_each(|other| *followers.entry(mtu(other)).or_insert(0) += 1);
    let usual = neighbours().max_by_key(|m| (followers[&mtu(m)], mtu(m)))?;
    let bridge = machine.facts.interfaces.iter().find(|link| link.name == "cni0" && link.mtu > own);
    let summary = match (mtu(usual)?, bridge) {
        (theirs, _) if theirs != own => {
            format!("{name}'s MTU is {own}, and {}'s is {theirs}.", usual.name)
        }
        (_, Some(bridge)) => format!("{name}'s MTU is {own}, and its pods' is {}.", bridge.mtu),
        _ => return None,
    };
    Some(machine.report(MTU_MISMATCH, summary).error_if(cx.is_doctor() && machine.is_member()))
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

pub fn firewall(cx: &RuleContext) -> Option<Vec<Report>> {
    // A program that keeps crashing may listen at one look and not at the next.
    const SHUT_PORTS: [&Cause; 2] = [ADVERTISE_ADDRESS_NOT_LOCAL, ETCD_STALE_DATA_DIR];
    let is_involved = |m: &Machine| cx.failed_task().is_none() || cx.failed_on(m);
    let reports = cx.machines.iter().filter_map(|to| {
        let host = to.address?.to_string();
        let mut blocked = Vec::new();
        for from in &cx.machines {
            if from.name == to.name || !(is_involved(from) || is_involved(to)) {
                continue;
            }
            for port in open_to(cx, from, to) {
                let answer = cx.observe(from, Probe::Connect { host: host.clone(), port });
                let refusal = answer.map(str::trim).filter(|answer| *answer != "open");
                blocked.extend(refusal.map(|how| format!("{} to {host}:{port}: {how}", from.name)));
            }
        }
        let summary = format!("{} listens on ports that other nodes cannot reach.", to.name);
        (!blocked.is_empty()).then(|| to.report(API_PORT_FIREWALLED, summary).quoting(blocked))
    });
    Some(reports.map(|report| report.after(&SHUT_PORTS)).collect())
}

pub fn endpoint(cx: &RuleContext, machine: &Machine) -> Option<Report> {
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

pub fn proxy(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let host = match cx.cluster().and_then(|cluster| cluster.shared_endpoint()) {
        Some(endpoint) => endpoint.host,
        None => cx.control_planes().next()?.address?.to_string(),
    };
    let environment = cx.observe(machine, Probe::KubeletProxy)?;
    environment.lines().find(|line| *line == "proxy")?;
    let exceptions = tagged(environment, "except").next().unwrap_or_default();
    let covers = |entry: &str| {
        let entry = entry.trim().split(':').next().unwrap_or_default();
        let domain = entry.trim_start_matches(['*', '.']);
        let range = entry.parse::<Ipv4Net>().ok().zip(host.parse::<Ipv4Addr>().ok());
        entry == "*"
            || host == domain
            || host.ends_with(&format!(".{domain}"))
            || range.is_some_and(|(range, address)| range.contains(&address))
    };
    let summary = format!("The kubelet on {} reaches {host} through a proxy.", machine.name);
    let report = machine
        .report(PROXY_INTERCEPTS_CLUSTER_TRAFFIC, summary)
        .quoting([quote(&format!("NO_PROXY={exceptions}"))]);
    // Some proxies do pass it on.
    (!exceptions.split(',').any(covers))
        .then(|| report.error_if(!machine.live.is_some_and(|live| live.ready)))
}
