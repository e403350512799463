//! Guards against building on, or over, a cluster that the file does not describe.

mod adoption;

use kubewright_model::{Cluster, LiveSettings, Mismatch, NodeRecord, Probe, Role, Severity};

use crate::{
    causes::*,
    context::{Machine, RuleContext, names, tagged},
    report::Report,
};

/// A machine that is recorded as another's, or that has another cluster's CA.
pub fn foreign(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, mismatch) = (machine.name, machine.mismatch?);
    let summary = format!("The machine listed as {name} {mismatch}.");
    let cas = || {
        let own = machine.facts.kube.ca.iter().map(|ca| (name, ca.as_str()));
        let both = own.chain(cx.input.survey.membership.ca().map(|ca| ("this cluster", ca)));
        both.map(|(whose, ca)| format!("{whose}: /etc/kubernetes/pki/ca.crt has SHA-256 {ca}"))
    };
    let report = match mismatch {
        Mismatch::NewerRecord(version) => machine
            .report(RECORD_TOO_NEW, summary)
            .quoting([format!("record version {version}; known: {}", NodeRecord::VERSION)]),
        Mismatch::Record { .. } => {
            machine.report(FOREIGN_CLUSTER, summary).quoting(super::leftovers::traces(machine))
        }
        Mismatch::UnexpectedCa => machine.report(FOREIGN_CLUSTER, summary).quoting(cas()).advising(
            "Correct its address. If the cluster was rebuilt from somewhere else, and these are the right \
             machines, run `kubewright apply --adopt` once.",
        ),
        Mismatch::OtherCa | Mismatch::ReplacedCa => {
            machine.report(CLUSTER_CA_CHANGED, summary).quoting(cas()).after(&[FOREIGN_CLUSTER])
        }
    };
    Some(report.guarding_data())
}

/// A machine that is about to be claimed.
pub fn unclaimed(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let (name, cluster) = (machine.name, &cx.cluster()?.name);
    let Some(NodeRecord { cluster: other, node, .. }) = &machine.facts.record else {
        return adoption::unclaimed(cx, machine);
    };
    let summary =
        format!("The machine listed as {name} of {cluster} is recorded as {node} of {other}.");
    let report = machine.report(FOREIGN_CLUSTER, summary).severity(Severity::Warning);
    (!machine.is_ours && machine.mismatch.is_none())
        .then(|| vec![report.advising("It joined no cluster, so it can be taken over.")])
}

pub fn control_plane(cx: &RuleContext) -> Option<Vec<Report>> {
    let nothing_left = cx.control_planes().all(|machine| !machine.facts.kube.is_touched());
    let orphans = names(cx.machines.iter().filter(|machine| {
        !machine.is_control_plane && machine.is_member() && machine.facts.kube.is_touched()
    }));
    (cx.sees_all_control_planes() && nothing_left && !orphans.is_empty()).then(|| {
        let report = Report::of(CONTROL_PLANE_LOST).quoting([format!("members: {orphans}")]);
        vec![report.after(&[FOREIGN_CLUSTER]).guarding_data()]
    })
}

pub fn role(_: &RuleContext, machine: &Machine) -> Option<Report> {
    let kube = &machine.facts.kube;
    let serves = machine.live.is_some_and(|live| live.control_plane)
        || machine.has_static_pod("kube-apiserver")
        || machine.has_static_pod("etcd");
    let actual = if serves || (machine.is_control_plane && kube.etcd_data) {
        Role::ControlPlane
    } else {
        Role::Worker
    };
    let listed = machine.node?.role;
    (kube.completed && kube.is_touched() && actual != listed).then(|| {
        let summary = format!("{} is a {actual}, and the file says {listed}.", machine.name);
        machine.report(ROLE_CHANGED, summary).guarding_data()
    })
}

pub fn settings(cx: &RuleContext) -> Option<Vec<Report>> {
    let (cluster, live) = (cx.cluster()?, cx.live()?.settings.as_ref()?);
    let mut reports = Vec::new();
    let wanted = cluster.kubernetes.version;
    if let Some(running) = live.version.filter(|running| *running != wanted) {
        let summary = format!("The cluster runs Kubernetes {running}, and the file says {wanted}.");
        reports.push(Report::of(CLUSTER_VERSION_DIFFERS).saying(summary));
    }
    let grows_without_endpoint = live.endpoint.is_none() && cluster.control_planes().count() > 1;
    if grows_without_endpoint {
        reports.push(Report::of(NO_CONTROL_PLANE_ENDPOINT));
    }
    let network = &cluster.network;
    let endpoint = endpoint_change(cx, cluster, live).filter(|_| !grows_without_endpoint);
    let changes = [
        endpoint.map(|(running, filed)| ("the endpoint", running, filed)),
        live.pod_subnet.map(|net| ("podSubnet", net.to_string(), network.pod_subnet.to_string())),
        live.service_subnet
            .map(|net| ("serviceSubnet", net.to_string(), network.service_subnet.to_string())),
        Some(("domain", live.domain.clone(), network.domain.clone())),
    ];
    let lines: Vec<String> = changes
        .into_iter()
        .flatten()
        .filter(|(_, running, filed)| !running.is_empty() && running != filed)
        .map(|(what, running, filed)| format!("{what} is {running}; the file says {filed}"))
        .collect();
    if !lines.is_empty() {
        reports.push(Report::of(CLUSTER_SETTINGS_DIFFER).quoting(lines));
    }
    Some(reports.into_iter().map(|r| r.after(&[FOREIGN_CLUSTER]).guarding_data()).collect())
}

/// What a member's own files say, which holds while the API is down. haproxy must not be sent to a dead port.
pub fn addresses(cx: &RuleContext) -> Option<Vec<Report>> {
    let cluster = cx.cluster()?;
    let is_member = |m: &&Machine| cx.input.survey.membership.is_member(m.name);
    let kube = &cx.control_planes().find(is_member)?.facts.kube;
    let filed_port = cluster.kubernetes.api_port;
    let port = kube.api_port.filter(|port| *port != filed_port);
    let port = port.map(|port| format!("apiPort is {port}; the file says {filed_port}"));
    // With the API up, `settings` compares the endpoints.
    let filed = cluster.shared_endpoint().filter(|_| cx.live().is_none());
    let endpoints = kube.endpoint.as_ref().zip(filed.map(|endpoint| endpoint.to_string()));
    let endpoint = endpoints
        .filter(|(running, filed)| *running != filed)
        .map(|(running, filed)| format!("the endpoint is {running}; the file says {filed}"));
    let cni = (cx.input.survey.other_cni(cluster))
        .map(|running| format!("cni is {running}; the file says {}", cluster.network.cni.kind()));
    let lines: Vec<String> = port.into_iter().chain(endpoint).chain(cni).collect();
    (!lines.is_empty()).then(|| {
        vec![
            Report::of(CLUSTER_SETTINGS_DIFFER)
                .quoting(lines)
                .after(&[FOREIGN_CLUSTER])
                .guarding_data(),
        ]
    })
}

/// The running endpoint and the file's. A lone control plane's own address counts as having none.
fn endpoint_change(
    cx: &RuleContext,
    cluster: &Cluster,
    live: &LiveSettings,
) -> Option<(String, String)> {
    let port = cluster.kubernetes.api_port;
    let with_port =
        |host: &str| if host.contains(':') { host.into() } else { format!("{host}:{port}") };
    let running: Option<String> = live.endpoint.as_deref().map(with_port);
    let filed = cluster.shared_endpoint().map(|endpoint| endpoint.to_string());
    let is_own = |m: &Machine| m.address.map(|address| format!("{address}:{port}")) == running;
    if filed.is_none() && cx.control_planes().any(is_own) {
        return None;
    }
    let shown = |endpoint: Option<String>| endpoint.unwrap_or_else(|| "none".into());
    Some((shown(running), shown(filed)))
}

pub fn name(_: &RuleContext, machine: &Machine) -> Option<Report> {
    let elsewhere = machine.live.filter(|live| live.ready)?.address?;
    (!machine.facts.kube.is_touched() && !machine.holds(elsewhere)).then(|| {
        let summary = format!("The cluster already has a {}, at {elsewhere}.", machine.name);
        machine.report(DUPLICATE_NODE_NAME, summary).guarding_data()
    })
}

pub fn census(cx: &RuleContext) -> Option<Vec<Report>> {
    let cluster = cx.cluster()?;
    let live = cx.live().map_or(&[][..], |live| &live.nodes);
    let unlisted = live.iter().filter(|node| cluster.node(&node.name).is_none());
    let unlisted = unlisted.map(|node| left_out(cx, &node.name, node.control_plane));
    let pair = (cluster.control_planes().count() == 2)
        .then(|| Report::of(TWO_CONTROL_PLANES).severity(Severity::Warning));
    let unseen = left_out_of_a_silent_cluster(cx).unwrap_or_default();
    Some(unlisted.chain(unseen).chain(pair).chain(adoption::recognised(cx)).collect())
}

/// Balancers that were written without a control plane would not hear it, and two nodes would hold the VIP.
fn left_out(cx: &RuleContext, name: &str, is_control_plane: bool) -> Report {
    let advice = format!("Put it back in the file, or run `kubewright node remove {name}`.");
    let report = Report::of(NODE_NOT_IN_FILE)
        .saying(format!("{name} is in the cluster and not in the file."))
        .advising(advice);
    match is_control_plane && cx.is_preflight() {
        true => report.quoting(["It is a control plane."]).guarding_data(),
        false => report.severity(Severity::Warning),
    }
}

/// While the API is down, a balancer's own list says which control planes there are.
fn left_out_of_a_silent_cluster(cx: &RuleContext) -> Option<Vec<Report>> {
    let (cluster, survey) = (cx.cluster()?, cx.input.survey);
    (cx.is_preflight() && cx.live().is_none() && cluster.vip.is_some()).then_some(())?;
    let balancer = cx.control_planes().find(|m| m.is_ours && m.is_member())?;
    let listed = cluster.control_planes().filter_map(|node| survey.address_of(node));
    let listed: Vec<String> = listed.map(|address| address.to_string()).collect();
    let servers = tagged(cx.observe(balancer, Probe::Haproxy)?, "named");
    let servers = servers.filter_map(|line| line.split_once(' '));
    let unlisted = servers.filter(|(name, server)| {
        cluster.node(name).is_none()
            && !listed.iter().any(|it| server.split(':').next() == Some(it))
    });
    Some(unlisted.map(|(name, _)| left_out(cx, name, true)).collect())
}
