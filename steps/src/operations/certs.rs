//! Renews the certificates that kubeadm made, and revives nodes whose certificates have expired.

use kubewright_model::{CertificateStatus, Phase::*, ids::step::*};

use crate::{
    framework::{
        copies::check_room_for_copy,
        prelude::*,
        stages::control_planes_in_turn,
        table::{On::*, Wait::*},
    },
    phases::{
        certs::{control_plane, kubelet},
        kubeadm,
        quorum::Quorum,
        serving::Serving,
        verify,
    },
};

#[rustfmt::skip]
fn turn(in_service: bool) -> Vec<Row> {
    vec![
        row(Certs,  RENEW,      All, once(control_plane::Renew { in_service }), &[]),
        row(Certs,  KUBECONFIG, All, kubeadm::Kubeconfig,                       &[Own(RENEW)]),
        row(Verify, SERVING,    All, Until(Serving),                            &[Own(RENEW)]),
    ]
}

/// `certificates` are those of all the nodes that were reached.
pub async fn renewal_tasks(
    run_cx: &Arc<RunContext>,
    certificates: &[CertificateStatus],
    reporter: &Reporter,
) -> Result<Vec<Task>, Failure> {
    for (node, _) in run_cx.reached_control_planes() {
        check_room_for_copy(&Context::new(run_cx, &node.name, reporter)?).await?;
    }
    lay_out(run_cx, certificates, working_quorum(run_cx).await, reporter)
}

fn lay_out(
    run_cx: &Arc<RunContext>,
    certificates: &[CertificateStatus],
    quorum: Option<Quorum>,
    reporter: &Reporter,
) -> Result<Vec<Task>, Failure> {
    let expired = || certificates.iter().filter(|it| it.expires <= Timestamp::now());
    if let Some(ca) = expired().find(|it| it.authority) {
        return Err(failure!(
            "the authority {} on {} has itself expired, and kubewright does not replace a CA",
            ca.path,
            ca.node
        ));
    }
    let is_member = |node: &&Node| run_cx.survey.membership.has_joined(&node.name);
    let members: Vec<&Node> = run_cx.cluster.nodes.iter().filter(is_member).collect();
    let mut planes: Vec<&Node> =
        control_planes_in_turn(run_cx).into_iter().filter(is_member).collect();
    if planes.is_empty() {
        return Err(Failure::new("no control plane of a built cluster could be reached"));
    }
    let mut stages = Stages::new(run_cx, reporter);
    // First, since a kubelet that is locked out does not start, and runs no control plane either.
    stages.on(&members, &[row(Certs, KUBELET_CERTIFICATE, All, kubelet::Reissue, &[])]);
    let is_sound = |name: &str| !expired().any(|it| it.node == name);
    // etcd decides, since an API that is only slow must not have all members restarted at once.
    match quorum {
        // None can be waited for alone: they need each other to make a quorum.
        None => stages.on(&planes, &turn(false)),
        Some(quorum) => {
            quorum.check_restarts(|name| !is_sound(name))?;
            planes.sort_by_key(|node| is_sound(&node.name));
            for node in planes {
                stages.on(&[node], &turn(is_sound(&node.name) && run_cx.survey.live.is_some()));
            }
        }
    }
    stages.on(&members, &[row(Verify, READY, WithNetwork, Until(verify::Ready), &[])]);
    Ok(stages.into_tasks())
}

async fn working_quorum(run_cx: &RunContext) -> Option<Quorum> {
    for (node, _) in run_cx.reached_control_planes() {
        let health = run_cx.machine(&node.name).ok()?.etcd_health().await.ok();
        if let Some(health) = health.filter(|health| health.iter().any(|(_, healthy)| *healthy)) {
            return Some(Quorum(health));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use kubewright_model::EtcdMember;

    use super::*;
    use crate::framework::{run_context::fixture, stages::waits_for};

    #[test]
    fn control_planes_go_together_only_when_etcd_is_down_and_never_cost_its_quorum() {
        let (cluster, survey) = fixture::running("1.33.4", "1.33.4");
        let (run_cx, reporter) = fixture::run_cx(cluster, survey);
        let tasks = |expired: &[&str], authority, health: Option<[bool; 3]>| {
            let certificate = |node: &&str| CertificateStatus {
                node: (*node).into(),
                path: "x.crt".into(),
                expires: Timestamp::UNIX_EPOCH,
                authority,
            };
            let member =
                |number| EtcdMember { name: format!("master{number}"), ..EtcdMember::default() };
            let quorum = health.map(|health| Quorum((1..).map(member).zip(health).collect()));
            lay_out(&run_cx, &Vec::from_iter(expired.iter().map(certificate)), quorum, &reporter)
        };
        let two = ["master1", "master3"];
        let rolling = tasks(&two, false, Some([true; 3])).unwrap();
        assert!(waits_for(&rolling, "master1/renew", "master3/serving"));
        assert!(waits_for(&rolling, "master2/renew", "master1/serving"));
        assert!(tasks(&two, true, Some([true; 3])).is_err());
        assert!(!waits_for(&tasks(&two, false, None).unwrap(), "master1/renew", "master3/serving"));
        assert!(tasks(&[], false, Some([true, true, false])).is_err());
        assert!(tasks(&["master3"], false, Some([true, true, false])).is_ok());
    }
}
