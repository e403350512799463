//! What stops a build or a remedy from destroying somebody's work.

use kubewright_model::*;

use crate::site::*;

#[test]
fn a_machine_with_other_work_blocks_only_its_first_build() {
    let found = "workload k3s is installed: /var/lib/rancher/k3s exists\n";
    let mut site = TestCluster::fresh();
    site.answer("worker1", Probe::InUse, found);
    assert_eq!(errors(&site.preflight()), ["machine-in-use@worker1"]);
    site.cluster.overwrite_edits = true;
    assert_eq!(errors(&site.preflight()), ["machine-in-use@worker1"]);
    site.install("worker1");
    assert_eq!(errors(&site.preflight()), NONE);
}

#[test]
fn a_machine_that_is_too_slow_to_check_is_not_taken_for_idle() {
    let mut site = TestCluster::fresh();
    site.answers.insert(("worker1".into(), Probe::InUse), Observation::Late);
    assert_eq!(errors(&site.preflight()), ["machine-in-use@worker1"]);
}

#[test]
fn a_standby_in_fault_is_found_while_the_vip_is_held() {
    let mut site = TestCluster::built();
    site.answer("master3", Probe::Vrrp, "state FAULT\n");
    let findings = site.doctor();
    assert_eq!(errors(&findings), ["keepalived-in-fault@master3"]);
    assert_eq!(actions(&findings[0]), [&Action::RestartUnit { unit: "keepalived".into() }]);
}

#[test]
fn no_remedy_is_offered_while_a_control_plane_has_another_ca() {
    let mut site = TestCluster::built();
    site.facts("master2").kube.ca = Some("bb22".into());
    site.unit("worker1", "kubelet", STOPPED);
    let findings = site.doctor();
    assert!(errors(&findings).contains(&"service-stopped@worker1".to_owned()));
    assert!(findings.iter().all(|finding| actions(finding).is_empty()), "{findings:#?}");
}

#[test]
fn a_control_plane_that_the_file_leaves_out_blocks_even_if_ignored() {
    let mut site = TestCluster::built();
    site.cluster.nodes.remove(2);
    site.survey.facts.remove("master3");
    site.cluster.ignore = vec!["node-not-in-file".into()];
    assert_eq!(errors(&site.preflight()), ["node-not-in-file"]);
}
