//! What pods need of their node: plugins, addresses, routes and a resolver.

use kubewright_model::{Cni, Probe};

use super::{runtime::settings, steps::rerun};
use crate::{
    causes::*,
    context::{Machine, RuleContext, tagged, value},
    explain::Log,
    report::Report,
};

pub fn resolver(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, config) = (machine.name, cx.observe(machine, Probe::KubeletConfig)?);
    if let Some(path) = tagged(config, "missing").next() {
        let summary = format!("The kubelet on {name} gives pods {path}, which does not exist.");
        let create =
            rerun(name, RESOLV_CONF_MISSING, &["resolver"], "Create it, with no nameserver");
        let create = create.into_iter().filter(|_| machine.is_ours && path == "/etc/resolv.conf");
        return Some(machine.report(RESOLV_CONF_MISSING, summary).offering(create));
    }
    let loopback = tagged(config, "nameserver").find(|server| server.starts_with("127."))?;
    let log = Log::new(cx.observe(machine, Probe::PodLog { pod: "coredns".into() })?);
    let seen = log.reports().into_iter().find(|report| report.cause == COREDNS_FORWARD_LOOP);
    let summary =
        format!("Pods on {name} get a loopback nameserver, so CoreDNS there would ask itself.");
    let report =
        machine.report(COREDNS_FORWARD_LOOP, summary).quoting([format!("nameserver {loopback}")]);
    Some(report.error_if(seen.is_some()).quoting(seen.into_iter().flat_map(|seen| seen.evidence)))
}

pub fn plugins(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let settings = settings(cx, machine);
    let (name, found) = (machine.name, cx.observe(machine, Probe::Cni)?);
    let Some(config) = tagged(found, "config").next() else {
        let report = Report::of(CNI_NOT_CONFIGURED).on(name).quoting(["/etc/cni/net.d is empty"]);
        return Some(match cx.cluster().map(|cluster| &cluster.network.cni) {
            Some(Cni::Routed) => report,
            Some(Cni::None) => report.error_if(false),
            _ => report.advising(CNI_NOT_CONFIGURED.fix),
        });
    };
    let settings = settings?;
    let searched = ["bin_dirs", "bin_dir"].into_iter().filter_map(|key| value(settings, key));
    let searched: Vec<&str> = searched
        .flat_map(|list| list.split(['[', ']', ',', '"', '\'', ' ']))
        .filter_map(|folder| Some(folder.trim_end_matches('/')).filter(|folder| !folder.is_empty()))
        .collect();
    let homes = |plugin: &str| -> Vec<&str> {
        let paths = tagged(found, "plugin").filter_map(|path| path.rsplit_once('/'));
        paths.filter(|(_, file)| *file == plugin).map(|(folder, _)| folder).collect()
    };
    // "k8s" is the type of Calico's policy section, and no program.
    let mut wanted = tagged(found, "type").filter(|plugin| *plugin != "k8s");
    let lost = wanted.find(|plugin| !homes(plugin).iter().any(|home| searched.contains(home)))?;
    let lines =
        [format!("{config} calls {lost}"), format!("containerd looks in {}", searched.join(", "))];
    let report = match homes(lost).first() {
        Some(home) if *home == "/opt/cni/bin" || !searched.contains(&"/opt/cni/bin") => {
            let summary = format!("containerd on {name} does not look in {home}, where {lost} is.");
            machine.report(CNI_BIN_DIR_MISMATCH, summary)
        }
        // Only the usual folders were listed, so nothing is known of any other.
        _ if searched
            .iter()
            .any(|folder| !folder.ends_with("/cni") && *folder != "/opt/cni/bin") =>
        {
            return None;
        }
        _ => machine
            .report(CNI_PLUGINS_MISSING, format!("The CNI plugin {lost} is missing on {name}.")),
    };
    Some(report.quoting(lines))
}

pub fn range(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let name = machine.name;
    let Some(range) = machine.live?.pod_range else {
        let needs_one = matches!(cx.cluster()?.network.cni, Cni::Routed | Cni::Flannel);
        let report =
            machine.report(POD_CIDR_NOT_ASSIGNED, format!("{name} has no range of pod addresses."));
        return needs_one.then(|| report.after_anywhere(&[CONTROL_PLANE_POD_DOWN]));
    };
    let bridge = machine.facts.interfaces.iter().find(|link| link.name == "cni0")?;
    let address = bridge.addresses.iter().find(|net| !range.contains(&net.addr()))?;
    let summary = format!("cni0 on {name} has {address}, outside the node's pod range {range}.");
    Some(machine.report(STALE_CNI_INTERFACE, summary))
}

pub fn routes(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let (name, network) = (machine.name, &cx.cluster()?.network);
    let routes = || machine.facts.routes.iter().map(|route| route.destination);
    let mut reports = Vec::new();
    if !routes().any(|route| route.contains(&network.service_subnet)) {
        let summary =
            format!("{name} has no route for the service range {}.", network.service_subnet);
        reports.push(machine.report(NO_DEFAULT_ROUTE, summary));
    }
    let others =
        cx.live().into_iter().flat_map(|live| &live.nodes).filter(|node| node.name != name);
    let unrouted: Vec<String> = others
        .filter_map(|node| Some((node, node.pod_range?)))
        .filter(|(_, range)| !routes().any(|route| route == *range))
        .map(|(node, range)| format!("no route to {range}, the pods of {}", node.name))
        .collect();
    if machine.is_ours && network.cni == Cni::Routed && !unrouted.is_empty() {
        reports.push(Report::of(POD_ROUTE_MISSING).on(name).quoting(unrouted));
    }
    Some(reports)
}
