//! The nodes' addresses and routes, against each other and the cluster's ranges.

use ipnet::Ipv4Net;
use kubewright_model::{Cni, Severity};

use crate::{
    causes::*,
    context::{Machine, RuleContext, names},
    report::Report,
};

pub fn cluster_address(_: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, facts) = (machine.name, machine.facts);
    let wanted = machine.node?.interface.as_ref();
    let report = match (wanted, machine.address) {
        (Some(wanted), _) if facts.interfaces.iter().all(|known| &known.name != wanted) => {
            machine.report(INTERFACE_NOT_FOUND, format!("{name} has no interface {wanted}."))
        }
        (_, Some(address)) if address.is_loopback() => {
            let summary = format!("{name} is reached at {address}, which other nodes cannot use.");
            machine.report(NO_CLUSTER_ADDRESS, summary)
        }
        (_, Some(address)) if !machine.holds(address) => {
            let summary = format!("{address} is on none of {name}'s interfaces.");
            machine.report(ADVERTISE_ADDRESS_NOT_LOCAL, summary)
        }
        (_, Some(address)) => {
            let registered = machine.live?.address.filter(|old| !machine.holds(*old))?;
            let summary = format!("{name} joined as {registered}, and now has {address} instead.");
            machine.report(ADVERTISE_ADDRESS_NOT_LOCAL, summary).error_if(machine.is_control_plane)
        }
        (_, None) => {
            let summary = format!("{name} has no IPv4 address to use; IPv6 is not supported.");
            machine.report(NO_CLUSTER_ADDRESS, summary)
        }
    };
    Some(report.quoting(interfaces(machine)))
}

pub fn interfaces(machine: &Machine) -> Vec<String> {
    let real = machine.facts.interfaces.iter().filter(|known| !is_pod_network(&known.name));
    real.flat_map(|known| known.addresses.iter().map(|net| format!("{}: {net}", known.name)))
        .collect()
}

pub fn shared_subnet(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    if cx.cluster()?.network.cni != Cni::Routed {
        return None;
    }
    let reaches = |from: &Machine, to: &Machine| {
        let usable = |m: &Machine| m.address.filter(|a| m.holds(*a) && !a.is_loopback());
        let Some((own, other)) = usable(from).zip(usable(to)) else { return true };
        own == other || from.facts.interface_reaching(other).is_some()
    };
    let mut earlier = cx.machines.iter().take_while(|other| other.name != machine.name);
    let other = earlier.find(|other| !reaches(machine, other) || !reaches(other, machine))?;
    let summary = format!(
        "{} and {} are on different subnets, which the `routed` pod network cannot span.",
        machine.name, other.name
    );
    let lines = [machine, other].map(|m| format!("{}: {}", m.name, interfaces(m).join(", ")));
    Some(machine.report(ROUTED_ACROSS_SUBNETS, summary).quoting(lines))
}

pub fn overlap(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let network = &cx.cluster()?.network;
    let facts = machine.facts;
    let attached = facts
        .interfaces
        .iter()
        .flat_map(|known| known.addresses.iter().map(|net| (net.trunc(), &known.name, true)));
    let routed = facts
        .routes
        .iter()
        .filter(|route| !route.ours && route.destination.prefix_len() > 1)
        .map(|route| (route.destination, &route.interface, false));
    let (mut lines, mut blocks) = (Vec::new(), false);
    for (net, interface, is_attached) in attached.chain(routed) {
        for (what, range) in [("pod", network.pod_subnet), ("service", network.service_subnet)] {
            let inside = range.contains(&net);
            // Pod networks also route through the node's own interface, or to nowhere.
            let from_cni =
                is_pod_network(interface) || (inside && !is_attached && facts.kube.is_touched());
            if overlaps(range, net) && !from_cni {
                lines.push(format!("{net} on {interface} overlaps the {what} range {range}"));
                // A wide route such as 10.0.0.0/8 loses only the part that the cluster takes.
                blocks |= inside || is_attached;
            }
        }
    }
    let summary = format!("{} already uses addresses in the cluster's ranges.", machine.name);
    let report = machine.report(CIDR_OVERLAP, summary).error_if(blocks && !machine.is_member());
    (!lines.is_empty()).then(|| report.quoting(lines))
}

fn overlaps(a: Ipv4Net, b: Ipv4Net) -> bool {
    a.contains(&b) || b.contains(&a)
}

fn is_pod_network(interface: &str) -> bool {
    const MADE_BY_CNI: &[&str] = &[
        "cni",
        "flannel",
        "cali",
        "tunl",
        "vxlan.",
        "wireguard.",
        "cilium",
        "lxc_",
        "kube-",
        "weave",
        "antrea",
        "veth",
        "nodelocaldns",
    ];
    MADE_BY_CNI.iter().any(|prefix| interface.starts_with(prefix))
}

pub fn isolation(cx: &RuleContext) -> Option<Vec<Report>> {
    let note = |cause, lacks: fn(&Machine) -> bool, what: &str, outcome: &str| {
        let nodes = names(cx.machines.iter().filter(|m| !m.is_member() && lacks(m)));
        let summary = format!("No {what} on {nodes}: {outcome}.");
        (!nodes.is_empty()).then(|| Report::of(cause).saying(summary).severity(Severity::Info))
    };
    let route = note(
        NO_DEFAULT_ROUTE,
        |machine| !machine.facts.has_default_route(),
        "default route",
        "a route for the service range will be added",
    );
    let nameserver = note(
        NO_NAMESERVER,
        |machine| machine.facts.nameservers.is_empty(),
        "nameserver",
        "pods will resolve only names inside the cluster",
    );
    Some(route.into_iter().chain(nameserver).collect())
}
