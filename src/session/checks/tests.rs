//! Whole runs of `status`, `doctor` and `apply` on fake nodes, of which one answer at a time is wrong.

use kubewright_fake::{State, ok};
use kubewright_model::{Check, CheckResult, Function};
use serde_json::Value;

use crate::session::{
    fake_site::{Ended, Site},
    prelude::*,
};

async fn run(site: &Site, operation: Operation) -> Ended {
    site.run(operation, &OperationOptions::default()).await
}

fn answer(state: &mut State, path: &str, status: u16, body: Value) {
    state.kube.answers.insert(path.to_owned(), (status, body));
}

fn refuse(state: &mut State, path: &str, status: u16, message: &str) {
    answer(state, path, status, json!({ "message": message }));
}

/// The finding of each failure, once.
fn failures(checks: &[Check]) -> Vec<&'static str> {
    let failed = checks.iter().filter(|check| check.has_failed());
    let mut ids = Vec::from_iter(failed.map(|check| check.finding().as_str()));
    ids.dedup();
    ids
}

fn untested(checks: &[Check]) -> Vec<Function> {
    checks.iter().filter(|it| it.result == CheckResult::NotTested).map(|it| it.name).collect()
}

#[tokio::test(start_paused = true)]
async fn status_leaves_three_checks_to_the_doctor_which_leaves_nothing_behind() {
    let site = Site::built().await;
    let status = run(&site, Operation::Status).await;
    assert_eq!((status.outcome, failures(&status.status.checks)), (Outcome::Succeeded, vec![]));
    assert_eq!(untested(&status.status.checks), super::THOROUGH);
    let checks = run(&site, Operation::Doctor).await.checks;
    assert!(checks.iter().all(Check::has_passed), "{checks:#?}");
    assert_eq!(checks.iter().filter(|it| it.name == Function::PodStart).count(), 3);
    let within_a_node = |it: &&Check| it.name == Function::PodNetwork && it.peer == it.node;
    assert_eq!(checks.iter().filter(within_a_node).count(), 3);
    assert!(site.world.state().kube.test_objects.is_empty());
}

#[tokio::test(start_paused = true)]
async fn status_fails_for_each_broken_function_and_for_nothing_that_is_meant() {
    const DRY_RUN: &str = "default/pods?dryRun";
    type Fault = fn(&mut State);
    let faults: [(&[&str], Fault); 10] = [
        (&["writes-fail"], |it| {
            refuse(it, "/events/", 500, "etcdserver: mvcc: database space exceeded")
        }),
        (&["kube-proxy-missing"], |it| refuse(it, "daemonsets/kube-proxy", 404, "")),
        (&[], |it| {
            refuse(it, "daemonsets/kube-proxy", 404, "");
            answer(
                it,
                "cilium-config",
                200,
                json!({ "data": { "kube-proxy-replacement": "true" } }),
            );
        }),
        (&["coredns-missing", "dns-unreachable"], |it| it.kube.dns.clear()),
        (&["webhook-unavailable"], |it| {
            refuse(it, DRY_RUN, 500, "failed calling webhook \"a.example\"")
        }),
        (&[], |it| refuse(it, DRY_RUN, 403, "exceeded quota: pods")),
        (&["pods-refused"], |it| {
            refuse(it, DRY_RUN, 422, "ValidatingAdmissionPolicy 'none' denied request");
            let owners = json!([{ "kind": "ReplicaSet" }]);
            it.kube.pods.push(json!({ "metadata": { "ownerReferences": owners }, "spec": {} }));
        }),
        (&["scheduler-not-working"], |it| {
            let lease = json!({ "spec": { "renewTime": "2020-01-01T00:00:00Z" } });
            answer(it, "leases/kube-scheduler", 200, lease);
        }),
        (&["kubelet-unreachable"], |it| refuse(it, "worker1/proxy", 401, "Unauthorized")),
        (&["api-service-unavailable"], |it| {
            let status = json!({ "conditions": [{ "type": "Available", "status": "False" }] });
            answer(it, "apiservices", 200, json!({ "items": [{ "status": status }] }));
        }),
    ];
    let mut site = Site::built().await;
    let healthy = site.now();
    for (expected, fault) in faults {
        site.go_to(&healthy);
        site.world.with(fault);
        let ended = run(&site, Operation::Status).await;
        assert_eq!(failures(&ended.status.checks), expected);
        assert_eq!(ended.outcome == Outcome::Blocked, !expected.is_empty(), "{ended:#?}");
    }
    for (vitals, expected) in [
        ("containerd\nunusable runc it is not installed\n", "runtime-broken"),
        ("containerd\n-P FORWARD ACCEPT\n-A FORWARD -j DROP\n", "forwarding-blocked"),
        ("containerd\nunplugged veth0a1b2c3d\n", "pod-network-broken"),
        ("containerd\nbare cni0\n", "pod-network-broken"),
        ("containerd\nfrozen kubelet 70\n", "process-frozen"),
    ] {
        site.go_to(&healthy);
        site.world.script("vitals.sh", ok(vitals));
        assert_eq!(failures(&run(&site, Operation::Status).await.status.checks), [expected]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bridge_that_a_first_pod_is_setting_up_is_no_failure() {
    let site = Site::built().await;
    site.world
        .script("vitals.sh", ok("containerd\ndown cni0\nbare cni0\nunplugged veth0a1b2c3d\n"));
    let is_set_up = async {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        site.world.forget_scripts();
    };
    let (ended, ()) = tokio::join!(run(&site, Operation::Status), is_set_up);
    assert_eq!((ended.outcome, failures(&ended.status.checks)), (Outcome::Succeeded, vec![]));
}

#[tokio::test(start_paused = true)]
async fn kube_proxy_has_time_to_watch_again_after_the_vip_has_moved() {
    let site = Site::built().await;
    site.world.script("echo echoed", ok("timeout\n"));
    let watches_again = async {
        tokio::time::sleep(std::time::Duration::from_secs(33)).await;
        site.world.forget_scripts();
    };
    let (ended, ()) = tokio::join!(run(&site, Operation::Doctor), watches_again);
    let services = Vec::from_iter(ended.checks.iter().filter(|it| it.name == Function::Services));
    assert!(!services.is_empty() && services.iter().all(|it| it.has_passed()), "{services:#?}");
}

#[tokio::test(start_paused = true)]
async fn pods_that_a_policy_may_keep_apart_are_not_tested() {
    let site = Site::built().await;
    site.world.script("echo echoed", ok("timeout\n"));
    let checks = run(&site, Operation::Doctor).await.checks;
    assert_eq!(failures(&checks), ["pod-network-broken", "services-broken"]);
    let policies = json!({ "items": [{ "metadata": { "name": "default-deny" } }] });
    site.world.with(|state| answer(state, "/globalnetworkpolicies", 200, policies));
    let checks = run(&site, Operation::Doctor).await.checks;
    assert!(failures(&checks).is_empty() && untested(&checks).contains(&Function::PodNetwork));
    assert!(site.world.state().kube.test_objects.is_empty());
}

#[tokio::test(start_paused = true)]
async fn apply_puts_back_the_add_ons_unless_they_were_replaced() {
    let site = Site::built().await;
    site.world.with(|state| {
        refuse(state, "daemonsets/kube-proxy", 404, "");
        state.kube.dns.clear();
    });
    site.succeed(Operation::Apply, &OperationOptions::default()).await;
    site.succeed(Operation::Status, &OperationOptions::default()).await;
    site.world.with(|state| {
        refuse(state, "daemonsets/kube-proxy", 404, "");
        answer(
            state,
            "cilium-config",
            200,
            json!({ "data": { "kube-proxy-replacement": "true" } }),
        );
    });
    site.succeed(Operation::Apply, &OperationOptions::default()).await;
    assert!(site.world.state().kube.answers.contains_key("daemonsets/kube-proxy"));
}

#[tokio::test(start_paused = true)]
async fn a_change_is_shown_since_the_last_healthy_look_and_a_damaged_one_is_passed_over() {
    let site = Site::built().await;
    site.succeed(Operation::Status, &OperationOptions::default()).await;
    site.world.with(|state| {
        state.node("worker1").packages.insert("runc".into(), "9.9".into());
        state.kube.dns.clear();
    });
    let changed =
        |ended: Ended| ended.findings.into_iter().find(|it| it.id.as_str() == "node-changed");
    let finding = changed(run(&site, Operation::Doctor).await).unwrap();
    assert!(finding.node.unwrap() == "worker1" && finding.evidence[0].contains("package runc"));
    std::fs::write(site.folder.path().join(".kubewright/fingerprints/lab/worker1.json"), "{")
        .unwrap();
    assert_eq!(changed(run(&site, Operation::Doctor).await), None);
}
