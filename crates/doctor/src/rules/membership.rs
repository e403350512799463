//! Guards against building on, or over, a cluster that the file does not describe.

mod adoption;

use kubewright_model::{Cluster, LiveSettings, NodeRecord, Role, Severity};

use crate::{
    causes::*,
    inquiry::{Inquiry, Machine, names},
    report::Report,
};

fn has_state(machine: &Machine) -> bool {
    machine.facts.kube.is_touched() || machine.facts.kube.completed
}

pub fn record(inquiry: &Inquiry, machine: &Machine) -> Option<Report> {
    let (name, cluster) = (machine.name, &inquiry.cluster()?.name);
    let summary = match &machine.facts.record {
        Some(record) if record.version > NodeRecord::VERSION => {
            let summary = format!("A newer kubewright has managed {name}.");
            let line = format!("record version {}; known: {}", record.version, NodeRecord::VERSION);
            return Some(machine.report(RECORD_TOO_NEW, summary).quoting([line]).guarding_data());
        }
        Some(_) if machine.is_ours => return None,
        Some(NodeRecord { cluster: other, node, .. }) => {
            format!("The machine listed as {name} of {cluster} is recorded as {node} of {other}.")
        }
        None => return adoption::unclaimed(inquiry, machine),
    };
    let report = machine.report(FOREIGN_CLUSTER, summary);
    Some(if has_state(machine) {
        report.quoting(super::leftovers::traces(machine)).guarding_data()
    } else {
        report
            .severity(Severity::Warning)
            .advising("It joined no cluster, so it can be taken over.")
    })
}

/// The acting control plane's CA, and this machine's if that is another.
pub fn other_ca<'a>(inquiry: &Inquiry<'a>, machine: &Machine<'a>) -> Option<(&'a str, &'a str)> {
    let cluster_ca = inquiry.case.survey.ca(inquiry.cluster()?)?;
    let own = machine.facts.kube.ca.as_deref().filter(|_| has_state(machine))?;
    (own != cluster_ca).then_some((cluster_ca, own))
}

pub fn ca(inquiry: &Inquiry, machine: &Machine) -> Option<Report> {
    let (cluster_ca, own) = other_ca(inquiry, machine)?;
    let (name, acting) = (machine.name, &inquiry.case.survey.acting(inquiry.cluster()?)?.name);
    let lines = [(name, own), (acting, cluster_ca)]
        .map(|(node, ca)| format!("{node}: /etc/kubernetes/pki/ca.crt has SHA-256 {ca}"));
    let summary = format!("{name} trusts another cluster CA than {acting} has.");
    let report = machine.report(CLUSTER_CA_CHANGED, summary).quoting(lines);
    Some(report.after(&[FOREIGN_CLUSTER]).guarding_data())
}

pub fn control_plane(inquiry: &Inquiry) -> Option<Vec<Report>> {
    let nothing_left = inquiry.control_planes().all(|machine| !machine.facts.kube.is_touched());
    let orphans = names(inquiry.machines.iter().filter(|machine| {
        !machine.is_control_plane && machine.is_member() && machine.facts.kube.is_touched()
    }));
    (inquiry.sees_all_control_planes() && nothing_left && !orphans.is_empty()).then(|| {
        let report = Report::of(CONTROL_PLANE_LOST).quoting([format!("members: {orphans}")]);
        vec![report.after(&[FOREIGN_CLUSTER]).guarding_data()]
    })
}

pub fn role(_: &Inquiry, machine: &Machine) -> Option<Report> {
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

pub fn settings(inquiry: &Inquiry) -> Option<Vec<Report>> {
    let (cluster, live) = (inquiry.cluster()?, inquiry.live()?.settings.as_ref()?);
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
    let endpoint = endpoint_change(inquiry, cluster, live).filter(|_| !grows_without_endpoint);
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
pub fn addresses(inquiry: &Inquiry) -> Option<Vec<Report>> {
    let cluster = inquiry.cluster()?;
    let kube = &inquiry.control_planes().find(|machine| machine.facts.kube.completed)?.facts.kube;
    let filed_port = cluster.kubernetes.api_port;
    let port = kube.api_port.filter(|port| *port != filed_port);
    let port = port.map(|port| format!("apiPort is {port}; the file says {filed_port}"));
    // With the API up, `settings` compares the endpoints.
    let filed = cluster.shared_endpoint().filter(|_| inquiry.live().is_none());
    let endpoints = kube.endpoint.as_ref().zip(filed.map(|endpoint| endpoint.to_string()));
    let endpoint = endpoints
        .filter(|(running, filed)| *running != filed)
        .map(|(running, filed)| format!("the endpoint is {running}; the file says {filed}"));
    let lines: Vec<String> = port.into_iter().chain(endpoint).collect();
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
    inquiry: &Inquiry,
    cluster: &Cluster,
    live: &LiveSettings,
) -> Option<(String, String)> {
    let port = cluster.kubernetes.api_port;
    let with_port =
        |host: &str| if host.contains(':') { host.into() } else { format!("{host}:{port}") };
    let running: Option<String> = live.endpoint.as_deref().map(with_port);
    let filed = cluster.shared_endpoint().map(|endpoint| endpoint.to_string());
    let is_own = |m: &Machine| m.address.map(|address| format!("{address}:{port}")) == running;
    if filed.is_none() && inquiry.control_planes().any(is_own) {
        return None;
    }
    let shown = |endpoint: Option<String>| endpoint.unwrap_or_else(|| "none".into());
    Some((shown(running), shown(filed)))
}

pub fn name(_: &Inquiry, machine: &Machine) -> Option<Report> {
    let elsewhere = machine.live.filter(|live| live.ready)?.address?;
    (!machine.facts.kube.is_touched() && !machine.holds(elsewhere)).then(|| {
        let summary = format!("The cluster already has a {}, at {elsewhere}.", machine.name);
        machine.report(DUPLICATE_NODE_NAME, summary).guarding_data()
    })
}

pub fn census(inquiry: &Inquiry) -> Option<Vec<Report>> {
    let cluster = inquiry.cluster()?;
    let live = inquiry.live().map_or(&[][..], |live| &live.nodes);
    let unlisted = live.iter().filter(|node| cluster.node(&node.name).is_none()).map(|node| {
        let summary = format!("{} is in the cluster and not in the file.", node.name);
        Report::of(NODE_NOT_IN_FILE).saying(summary)
    });
    let pair = (cluster.control_planes().count() == 2).then(|| Report::of(TWO_CONTROL_PLANES));
    let warnings = unlisted.chain(pair).map(|report| report.severity(Severity::Warning));
    Some(warnings.chain(adoption::recognised(inquiry)).collect())
}
