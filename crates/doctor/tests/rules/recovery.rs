//! The remedies that reset nodes, and the failures that are reported while kubeadm waits.

use kubewright_doctor::certain_failure;
use kubewright_model::{FindingId, ids::step, *};

use crate::site::*;

/// What is done besides running steps of `apply`.
fn surgery(finding: &Finding) -> Vec<(&str, &Action)> {
    let steps = finding.remedies.iter().flat_map(|remedy| &remedy.actions);
    let steps = steps.filter(|step| !matches!(step.action, Action::RerunStep { .. }));
    steps.map(|step| (step.node.as_str(), &step.action)).collect()
}

fn approvers_before_the_join(finding: &Finding) -> usize {
    let before = actions(finding).into_iter().take_while(|it| **it != Action::Join);
    before.filter(|it| **it == Action::RerunStep { step: step::APPROVER }).count()
}

fn without_quorum() -> TestCluster {
    let mut site = TestCluster::built();
    site.survey.live = None;
    site.stop("master1", "etcd");
    site.lose("master3", Failure::default());
    site
}

#[test]
fn a_lost_quorum_is_rebuilt_from_the_survivor_and_only_on_request() {
    let finding = without_quorum().doctor().remove(0);
    assert_eq!(
        (finding.id.as_str(), finding.remedies[0].risk),
        ("etcd-quorum-lost", Risk::Destructive)
    );
    assert_eq!(
        surgery(&finding),
        [
            ("master2", &Action::RebuildEtcd),
            ("master1", &Action::ResetNode),
            ("master1", &Action::Join)
        ]
    );
    assert!(actions(&finding).contains(&&Action::Join));
}

#[test]
fn the_etcd_of_another_installer_is_not_rebuilt() {
    let mut site = without_quorum();
    site.facts("master1").record = None;
    assert_eq!(surgery(&site.doctor()[0]), []);
}

#[test]
fn of_two_survivors_the_one_that_has_seen_more_is_kept() {
    for (ahead, behind) in [("master1", "master2"), ("master2", "master1")] {
        let mut site = TestCluster::built();
        site.survey.live = None;
        site.lose("master3", Failure::default());
        site.cluster.nodes.push(Node::new("master4", "192.0.2.14", Role::ControlPlane));
        site.answer(ahead, Probe::EtcdStatus, "\"RaftIndex\" : 1000\n");
        site.answer(behind, Probe::EtcdStatus, "\"RaftIndex\" : 999\n");
        let finding = site.doctor().remove(0);
        assert_eq!(
            surgery(&finding),
            [(ahead, &Action::RebuildEtcd), (behind, &Action::ResetNode), (behind, &Action::Join)]
        );
    }
}

#[test]
fn a_control_plane_that_etcd_has_dropped_joins_again() {
    let mut site = TestCluster::built();
    let members = healthy(&Probe::EtcdMembers);
    let others = Vec::from_iter(members.lines().filter(|line| !line.contains("master3")));
    site.answer("master1", Probe::EtcdMembers, &others.join("\n"));
    site.stop("master3", "etcd");
    let findings = site.doctor();
    assert_eq!(
        errors(&findings),
        ["etcd-stale-data-dir@master3", "control-plane-pod-down@master3"]
    );
    assert_eq!(
        surgery(&findings[0]),
        [("master3", &Action::ResetNode), ("master3", &Action::Join)]
    );
    assert_eq!(approvers_before_the_join(&findings[0]), 2);
}

#[test]
fn only_a_worker_is_moved_to_a_ca_and_only_if_the_control_planes_agree_on_it() {
    let mut site = TestCluster::built();
    site.facts("worker1").kube.ca = Some("bb22".into());
    let finding = site.doctor().remove(0);
    assert_eq!(
        (finding.id.as_str(), finding.remedies[0].risk),
        ("cluster-ca-changed", Risk::Trust)
    );
    assert_eq!(
        surgery(&finding),
        [
            ("worker1", &Action::LeaveOldCluster { new_ca: "aa11".into() }),
            ("worker1", &Action::Join)
        ]
    );
    assert_eq!(approvers_before_the_join(&finding), 3);

    site.facts("master2").kube.ca = Some("bb22".into());
    assert!(site.doctor().iter().all(|finding| actions(finding).is_empty()));
}

#[test]
fn a_running_init_is_doomed_only_by_what_will_not_pass() {
    let doom = |fault: Fault| {
        let mut site = TestCluster::fresh();
        site.start_joining("master1");
        site.facts("master1").interfaces[0].addresses.push(net("192.0.2.58/24"));
        site.answer("master1", Probe::Processes, "812 kubeadm run.service\n");
        site.stop("master1", "kube-apiserver");
        fault(&mut site);
        let findings = site.failed("master1", Phase::Init, "init", "");
        let task = TaskId::new("master1", Phase::Init, step::INIT);
        certain_failure(&findings, &task).map(|finding| finding.id)
    };
    assert_eq!(doom(|_| {}), None);
    assert_eq!(doom(|site| site.facts("master1").interfaces[0].addresses.truncate(1)), None);
    let stopped = doom(|site| {
        site.facts("master1").interfaces[0].addresses.truncate(1);
        site.unit("master1", "keepalived", STOPPED);
    });
    assert_eq!(stopped.map(FindingId::as_str), Some("service-stopped"));
    let swap = doom(|site| site.facts("master1").swap.push("/swap.img".into()));
    assert_eq!(swap.map(FindingId::as_str), Some("swap-enabled"));
    let flag = doom(|site| {
        let log = Probe::PodLog { pod: "kube-apiserver".into() };
        site.answer("master1", log, "Error: unknown flag: --insecure-port");
    });
    assert_eq!(flag.map(FindingId::as_str), Some("component-flag-invalid"));
}

#[test]
fn a_node_that_was_reset_is_not_forgotten() {
    let mut site = TestCluster::built();
    site.facts("worker1").kube = KubeState::default();
    site.stop("worker1", "kubelet");
    site.live().nodes.pop();
    assert_eq!(warnings(&site.doctor()), ["node-not-joined@worker1"]);
}
