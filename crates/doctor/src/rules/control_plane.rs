//! The broadest symptoms: static pods that are down, a silent API, and nodes that are not ready.

use std::net::Ipv4Addr;

use kubewright_model::{Cni, Probe};

use super::services::{blamed, journal};
use crate::{
    causes::*,
    context::{Machine, RuleContext, tagged},
    explain::{Log, quote},
    report::Report,
};

pub const PODS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

pub const STOPS_PODS: &[&Cause] = &[
    CONTAINERD_CRI_DISABLED,
    CONTAINERD_CRI_CONFIG_INVALID,
    SANDBOX_IMAGE_UNAVAILABLE,
    IMAGES_WRONG_NAMESPACE,
    IMAGE_MISSING,
    CGROUP_DRIVER_MISMATCH,
    RESOLV_CONF_MISSING,
    DISK_PRESSURE,
    PORT_IN_USE,
    ADVERTISE_ADDRESS_NOT_LOCAL,
    CONTROL_PLANE_CERT_EXPIRED,
    ETCD_STALE_DATA_DIR,
    COMPONENT_FLAG_INVALID,
    CLOCK_SKEW,
];

/// What only the kubelet's journal can tell.
pub const PULL_FAILURES: &[&Cause] =
    &[REGISTRY_UNREACHABLE, REGISTRY_PLAIN_HTTP, REGISTRY_CA_UNTRUSTED];

pub fn pods(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let is_expected = |pod: &str| {
        // A cluster that something else built may keep its etcd elsewhere.
        let is_due = machine.is_member() && (pod != "etcd" || machine.facts.kube.etcd_data);
        machine.has_static_pod(pod) || (machine.is_control_plane && is_due)
    };
    let down: Vec<&str> =
        PODS.into_iter().filter(|pod| is_expected(pod) && !machine.runs(pod)).collect();
    // Each of them needs those before it, so the first has the most to tell.
    let (name, first) = (machine.name, *down.first()?);
    let report = machine
        .report(CONTROL_PLANE_POD_DOWN, format!("Not running on {name}: {}.", down.join(", ")))
        .after(STOPS_PODS)
        .after(PULL_FAILURES)
        .after(&[ETCD_QUORUM_LOST, ETCD_STALE_MEMBER])
        .after_units(&["containerd", "kubelet"]);
    if !machine.has_static_pod(first) {
        let advice =
            format!("Put it back, or write it again with `kubeadm init phase` for {first}.");
        let line = format!("/etc/kubernetes/manifests/{first}.yaml is missing");
        return Some(vec![report.quoting([line]).advising(advice)]);
    }
    let own = cx.observe(machine, Probe::PodLog { pod: first.to_owned() }).map(Log::new);
    let kubelet = journal(cx, machine, "kubelet");
    let mut reports = Vec::from_iter(foreign_address(cx, machine));
    reports.extend(own.iter().flat_map(|log| {
        blamed(log, machine, &[ETCD_STALE_DATA_DIR, DISK_PRESSURE, COMPONENT_FLAG_INVALID])
    }));
    reports.extend(kubelet.iter().flat_map(|log| blamed(log, machine, PULL_FAILURES)));
    let mut said = [own, kubelet].into_iter().flatten().map(|log| log.most_relevant());
    reports.push(report.quoting(said.find(|lines| !lines.is_empty()).unwrap_or_default()));
    Some(reports)
}

fn foreign_address(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let is_foreign = |word: &str| {
        word.parse::<Ipv4Addr>()
            .is_ok_and(|a| !a.is_loopback() && !a.is_unspecified() && !machine.holds(a))
    };
    let mut flags = tagged(cx.observe(machine, Probe::Manifests)?, "flag");
    let flag = flags.find(|flag| flag.split(['=', '/', ':', ',']).any(is_foreign))?;
    Some(Report::of(ADVERTISE_ADDRESS_NOT_LOCAL).on(machine.name).quoting([quote(flag)]).quoted())
}

pub fn api(cx: &RuleContext) -> Option<Vec<Report>> {
    let member = cx.control_planes().find(|m| m.is_member() && cx.live().is_none())?;
    let log = cx.observe(member, Probe::PodLog { pod: "kube-apiserver".into() });
    let lines = log.map_or(Vec::new(), |log| Log::new(log).most_relevant());
    let causes = [ETCD_QUORUM_LOST, CONTROL_PLANE_POD_DOWN, CONTROL_PLANE_CERT_EXPIRED, CLOCK_SKEW];
    Some(vec![Report::of(API_NOT_ANSWERING).quoting(lines).after(&causes)])
}

pub fn readiness(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    // Without a file, the node's name in the cluster is only a guess.
    if machine.live.is_some_and(|live| live.ready)
        || (machine.live.is_none() && machine.node.is_none())
    {
        return None;
    }
    cx.live()?;
    let name = machine.name;
    let report = match machine.live {
        Some(live) => machine
            .report(NODE_NOT_READY, format!("{name} is not ready."))
            .quoting([quote(&live.message)]),
        None => machine
            .report(NODE_NOT_READY, format!("{name} has joined, and the cluster does not list it."))
            .advising("Restart its kubelet, which then registers the node again."),
    };
    let has_no_network = cx.cluster().is_some_and(|c| c.network.cni == Cni::None);
    if has_no_network
        && machine.live.is_some_and(|live| live.message.contains("NetworkPluginNotReady"))
    {
        return None;
    }
    let report = report
        .after(STOPS_PODS)
        .after(&[
            CNI_NOT_CONFIGURED,
            CNI_PLUGINS_MISSING,
            CNI_BIN_DIR_MISMATCH,
            ENDPOINT_UNREACHABLE,
        ])
        .after(&[STALE_KUBELET_PKI, KUBELET_CLIENT_CERT_EXPIRED, CLUSTER_CA_CHANGED])
        .after(&[VIP_NOT_HELD, VIP_IN_USE, API_PORT_FIREWALLED, PROXY_INTERCEPTS_CLUSTER_TRAFFIC])
        .after_units(&["containerd", "kubelet"]);
    Some(report)
}

pub fn absence(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    cx.cluster().and(cx.live())?;
    let summary = format!("{} is in the file, and has not joined the cluster.", machine.name);
    let is_bare = !machine.facts.kube.is_touched() && !machine.facts.kube.completed;
    is_bare.then(|| machine.report(NODE_NOT_JOINED, summary).error_if(false))
}
