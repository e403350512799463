//! Health at a glance.

use std::sync::Arc;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use kubewright_model::{Cluster, ClusterStatus, EventKind, Node, NodeStatus, Outcome};
use kubewright_node::kube::ADMIN_CONF;

use super::{
    Session, access::endpoint, control::OperationResult, operations::counted,
    snapshot::ClusterSnapshot,
};

pub(super) const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(30 * 24);

impl Session {
    pub(super) async fn status(
        &self,
        cluster: &Arc<Cluster>,
    ) -> Result<OperationResult, OperationResult> {
        let snapshot = self.survey(cluster, None).await?;
        let (nodes, api_ready) = tokio::join!(
            join_all(cluster.nodes.iter().map(|node| node_status(&snapshot, node))),
            api_ready(&snapshot)
        );
        let mut status = ClusterStatus {
            name: cluster.name.clone(),
            endpoint: endpoint(&snapshot).map(|endpoint| format!("https://{endpoint}")),
            built: snapshot.survey.facts.values().any(|facts| facts.kube.is_touched()),
            api_ready,
            nodes,
            problems: Vec::new(),
            warnings: Vec::new(),
            last_run: self.store.last_run(&cluster.name),
        };
        judge(&mut status, &snapshot, Timestamp::now());
        let end = match status.problems.len() {
            0 => OperationResult::new(
                Outcome::Succeeded,
                format!("The cluster {} is healthy.", cluster.name),
            ),
            _ if status.is_unbuilt() => {
                OperationResult::new(Outcome::Blocked, "`kubewright apply` builds the cluster.")
            }
            _ if status.nodes.iter().any(|node| node.needs_password) => OperationResult::new(
                Outcome::Blocked,
                "A password is needed. Run this in a terminal, or set `ssh.password` or \
                 `ssh.becomePassword` in the cluster file.",
            ),
            count => OperationResult::new(
                Outcome::Blocked,
                format!("{}. `kubewright doctor` looks for the cause.", counted(count, "problem")),
            ),
        };
        self.reporter.emit(EventKind::Status { status: Box::new(status) });
        Ok(OperationResult {
            access: self.access(&snapshot).filter(|access| access.kubeconfig.exists()),
            ..end
        })
    }
}

async fn api_ready(snapshot: &ClusterSnapshot) -> bool {
    let Some(machine) =
        snapshot.survey.live.as_ref().and_then(|live| snapshot.machines.get(&live.answered_by))
    else {
        return false;
    };
    let api = machine.api(ADMIN_CONF, endpoint(snapshot).map(|endpoint| endpoint.to_string()));
    api.problem().await.is_ok_and(|problem| problem.is_none())
}

async fn node_status(snapshot: &ClusterSnapshot, node: &Node) -> NodeStatus {
    let (facts, machine) =
        (snapshot.survey.facts.get(&node.name), snapshot.machines.get(&node.name));
    let live = snapshot.survey.live.as_ref().and_then(|live| live.node(&node.name));
    let etcd = async {
        Some(machine.filter(|_| node.is_control_plane())?.etcd_is_healthy().await.unwrap_or(false))
    };
    let expiry =
        async { machine?.certificates(&node.name).await.ok()?.iter().map(|it| it.expires).min() };
    let membership = &snapshot.survey.membership;
    let is_balancer = node.is_control_plane()
        && snapshot.cluster.vip.is_some()
        && membership.is_member(&node.name)
        && facts.is_some_and(|facts| facts.packages.contains_key("keepalived"));
    let vrrp = async { machine.filter(|_| is_balancer)?.vrrp().await.ok()?.obstacle() };
    let (etcd_healthy, certificates_expire, vip_obstacle) = tokio::join!(etcd, expiry, vrrp);
    let cause = snapshot.survey.unreachable.get(&node.name).and_then(|why| why.cause.as_deref());
    NodeStatus {
        name: node.name.clone(),
        address: snapshot
            .survey
            .address_of(node)
            .map_or_else(|| node.address.clone(), |address| address.to_string()),
        role: node.role,
        reachable: facts.is_some(),
        needs_password: matches!(cause, Some("sudo-needs-password" | "ssh-secret-needed")),
        vip_obstacle,
        ready: live.map(|live| live.ready),
        version: live.and_then(|live| live.version),
        holds_vip: facts
            .zip(snapshot.cluster.vip.as_ref())
            .is_some_and(|(facts, vip)| facts.interface_holding(vip.address).is_some()),
        etcd_healthy,
        certificates_expire,
    }
}

fn judge(status: &mut ClusterStatus, snapshot: &ClusterSnapshot, now: Timestamp) {
    let ClusterStatus { problems, warnings, nodes, .. } = status;
    for NodeStatus { name, needs_password, .. } in nodes.iter().filter(|node| !node.reachable) {
        problems.push(match snapshot.survey.unreachable.get(name) {
            Some(why) if *needs_password => format!("{name} was not examined: {why}"),
            _ => format!("{name} cannot be reached"),
        });
    }
    let foreign = snapshot.survey.membership.foreign();
    problems.extend(foreign.map(|(name, mismatch)| format!("{name} {mismatch}")));
    if !status.built {
        let is_known = nodes.iter().all(|node| node.reachable);
        problems.extend(is_known.then(|| "the cluster has not been built".to_owned()));
        return;
    }
    problems.extend(
        (!status.api_ready).then(|| "the API does not answer through its endpoint".to_owned()),
    );
    let holders: Vec<&str> =
        nodes.iter().filter(|node| node.holds_vip).map(|node| node.name.as_str()).collect();
    match holders.len() {
        0 if snapshot.cluster.vip.is_some() => {
            problems.push("no node that could be reached holds the VIP".to_owned())
        }
        0 | 1 => {}
        _ => problems.push(format!("{} all hold the VIP", holders.join(" and "))),
    }
    for NodeStatus { name, ready, etcd_healthy, certificates_expire, vip_obstacle, .. } in
        nodes.iter()
    {
        problems
            .extend(vip_obstacle.iter().map(|why| format!("{name} could not take the VIP: {why}")));
        match ready {
            Some(false) => problems.push(format!("{name} is not Ready")),
            None if snapshot.survey.live.is_some() => {
                problems.push(format!("{name} has not joined"))
            }
            _ => {}
        }
        problems.extend(
            (*etcd_healthy == Some(false)).then(|| format!("etcd on {name} is not healthy")),
        );
        match certificates_expire {
            Some(end) if *end < now => problems.push(format!(
                "a certificate on {name} expired on {}; `kubewright certs renew` revives it",
                end.strftime("%F")
            )),
            Some(end) if *end < now + EXPIRY_WARNING => warnings.push(format!(
                "a certificate on {name} expires on {}; run `kubewright certs renew`",
                end.strftime("%F")
            )),
            _ => {}
        }
    }
    let cordoned =
        snapshot.survey.live.iter().flat_map(|live| &live.nodes).filter(|node| node.cordoned);
    warnings
        .extend(cordoned.map(|node| format!("{} is cordoned, so it takes no new pods", node.name)));
    let unlisted = snapshot
        .survey
        .live
        .iter()
        .flat_map(|live| &live.nodes)
        .filter(|node| snapshot.cluster.node(&node.name).is_none());
    warnings.extend(
        unlisted.map(|node| format!("{} is in the cluster but not in the file", node.name)),
    );
}
