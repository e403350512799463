//! What `status` makes of the nodes' health. It asks for no evidence, and so names no cause.

use jiff::{SignedDuration, Timestamp};
use kubewright_model::{Cluster, ClusterStatus, NodeStatus, Survey};

/// How long before a certificate's end to warn of it.
pub const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Fills in the problems and the warnings.
pub fn judge_status(
    status: &mut ClusterStatus,
    cluster: &Cluster,
    survey: &Survey,
    now: Timestamp,
) {
    let ClusterStatus { problems, warnings, nodes, .. } = status;
    for NodeStatus { name, needs_password, .. } in nodes.iter().filter(|node| !node.reachable) {
        problems.push(match survey.unreachable.get(name) {
            Some(why) if *needs_password => format!("{name} was not examined: {why}"),
            _ => format!("{name} cannot be reached"),
        });
    }
    let foreign = survey.membership.foreign();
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
        0 if cluster.vip.is_some() => {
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
            None if survey.live.is_some() => problems.push(format!("{name} has not joined")),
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
    let cordoned = survey.live.iter().flat_map(|live| &live.nodes).filter(|node| node.cordoned);
    warnings
        .extend(cordoned.map(|node| format!("{} is cordoned, so it takes no new pods", node.name)));
    let unlisted = survey
        .live
        .iter()
        .flat_map(|live| &live.nodes)
        .filter(|node| cluster.node(&node.name).is_none());
    warnings.extend(
        unlisted.map(|node| format!("{} is in the cluster but not in the file", node.name)),
    );
}
