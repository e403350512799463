use kubewright_model::{Function::*, ids::finding::*, *};

use crate::{doctor::chain, site::*};

fn check(name: Function, node: Option<&str>, peer: Option<&str>, passes: bool) -> Check {
    Check {
        name,
        node: node.map(Into::into),
        peer: peer.map(Into::into),
        result: if passes { CheckResult::Passed } else { CheckResult::Failed },
        why: (!passes).then(|| format!("{name} is not ready.")),
        cause: None,
        milliseconds: 0,
    }
}

impl TestCluster {
    /// Tests a function on every node.
    fn fail(&mut self, name: Function, failing: &[&str]) {
        let each = NODES.map(|(node, _)| check(name, Some(node), None, !failing.contains(&node)));
        self.checkup.checks.extend(each);
    }

    /// Tests it between every two.
    fn fail_between(&mut self, name: Function, fails: fn(&str, &str) -> bool) {
        for ((from, _), (to, _)) in NODES.iter().flat_map(|from| NODES.map(|to| (from, to))) {
            self.checkup.checks.push(check(name, Some(to), Some(from), !fails(from, to)));
        }
    }

    fn fail_for(&mut self, name: Function, node: Option<&str>, cause: FindingId) {
        self.checkup.checks.push(Check { cause: Some(cause), ..check(name, node, None, false) });
    }
}

const ALL: [&str; 4] = ["master1", "master2", "master3", "worker1"];

fn causes(site: &TestCluster) -> Vec<String> {
    errors(&Vec::from_iter(site.doctor().into_iter().filter(|it| it.caused_by.is_none())))
}

#[test]
fn the_first_broken_link_is_the_only_cause() {
    let faults: [(&str, Fault); 11] = [
        ("webhook-unavailable", |s| {
            let write = Check { result: CheckResult::NotTested, ..check(Write, None, None, false) };
            s.checkup.checks.push(write);
            s.fail_for(Admission, None, WEBHOOK_UNAVAILABLE);
            s.fail_for(Scheduler, None, SCHEDULER_NOT_WORKING);
            s.fail(Endpoint, &ALL);
        }),
        ("runtime-broken@worker1", |s| {
            [PodStart, Runtime].into_iter().for_each(|it| s.fail(it, &["worker1"]))
        }),
        ("process-frozen@worker1", |s| {
            s.fail_for(Machine, Some("worker1"), PROCESS_FROZEN);
            s.fail(Kubelet, &["worker1"]);
            s.live().nodes[3].ready = false;
        }),
        ("containerd-not-running@worker1", |s| {
            s.unit("worker1", "containerd", STOPPED);
            s.fail(Runtime, &["worker1"]);
        }),
        ("etcd-member-unhealthy@master2", |s| {
            s.fail(Api, &["master2"]);
            s.fail(Etcd, &["master2"]);
            s.fail(Endpoint, &["master2"]);
        }),
        ("forwarding-blocked@worker1", |s| {
            s.fail(Forwarding, &["worker1"]);
            s.fail_between(PodNetwork, |_, to| to == "worker1");
            s.fail(Dns, &["master1"]);
        }),
        ("pod-network-broken@master3", |s| {
            s.fail_between(PodNetwork, |from, to| (from == "master3") != (to == "master3"));
            s.fail(Services, &["master3"]);
        }),
        ("pod-network-broken", |s| s.fail_between(PodNetwork, |from, to| from != to)),
        ("kubelet-unreachable@master2", |s| s.fail_between(Logs, |from, _| from == "master2")),
        ("coredns-missing", |s| {
            s.fail(Dns, &ALL);
            s.fail_for(DnsServer, None, COREDNS_MISSING);
        }),
        ("static-pod-manifest-invalid@master2", |s| {
            s.stop("master2", "kube-apiserver");
            let path = "/etc/kubernetes/manifests/kube-apiserver.yaml";
            s.answer("master2", Probe::ManifestErrors, &format!("{path} yaml: line 9\n"));
            s.fail(Api, &["master2"]);
        }),
    ];
    for (expected, fault) in faults {
        let mut site = TestCluster::built();
        fault(&mut site);
        assert_eq!(causes(&site), [expected], "{:#?}", chain(&site));
    }
}

#[test]
fn a_node_that_is_cut_off_is_blamed_for_the_one_pod_that_it_tried() {
    let mut site = TestCluster::built();
    for (node, host) in [("master1", 12), ("master1", 13), ("master2", 11), ("master3", 11)] {
        for port in [6443, 16443, 10250, 2379, 2380] {
            site.answer(node, Probe::Connect { host: format!("192.0.2.{host}"), port }, "timeout");
        }
    }
    let calls = ALL.map(|from| check(PodNetwork, Some("worker1"), Some(from), from != "master1"));
    site.checkup.checks.extend(calls);
    assert_eq!(causes(&site), ["node-cut-off@master1"], "{:#?}", chain(&site));
}

#[test]
fn a_failure_with_no_known_cause_has_its_components_own_words() {
    let mut site = TestCluster::built();
    site.fail(Api, &["master2"]);
    site.answer("master2", Probe::PodLog { pod: "kube-apiserver".into() }, "E0101 fatal: odd\n");
    let first = &site.doctor()[0];
    assert_eq!(
        (first.summary.as_str(), &first.evidence[..]),
        ("api is not ready.", &["E0101 fatal: odd".to_owned()][..])
    );
}

#[test]
fn unrelated_failures_are_as_many_causes_and_each_keeps_its_remedy() {
    let mut site = TestCluster::built();
    site.unit("master2", "haproxy", STOPPED);
    site.fail(Balancer, &["master2"]);
    site.fail_for(KubeProxy, None, KUBE_PROXY_MISSING);
    assert_eq!(causes(&site), ["service-stopped@master2", "kube-proxy-missing"]);
    let findings = site.doctor();
    let missing = findings.iter().find(|it| it.id == KUBE_PROXY_MISSING).unwrap();
    assert_eq!(actions(missing)[0], &Action::RerunStep { step: ids::step::OWN_ADDONS });
}

#[test]
fn a_port_that_one_node_drops_both_ways_is_blamed_on_that_node() {
    let mut site = TestCluster::built();
    for (from, host) in [("master1", 13), ("master2", 13), ("master3", 11), ("master3", 12)] {
        site.answer(
            from,
            Probe::Connect { host: format!("192.0.2.{host}"), port: 2380 },
            "timeout",
        );
    }
    site.fail(Etcd, &["master3"]);
    assert_eq!(causes(&site), ["api-port-firewalled@master3"]);

    let (mut site, rule) = (TestCluster::built(), "-A OUTPUT -d 192.0.2.12/32 -j DROP");
    site.answer("worker1", Probe::Connect { host: "192.0.2.12".into(), port: 6443 }, "timeout");
    site.answer("worker1", Probe::FilterRules, rule);
    assert_eq!(causes(&site), ["api-port-firewalled@worker1"]);
    assert!(site.doctor()[0].evidence.contains(&rule.to_owned()));
}

#[test]
fn changes_are_shown_only_beside_an_error_and_from_before_a_status_that_missed_it() {
    let mut site = TestCluster::built();
    let (old, new) =
        ("kernel\t6.1\nboot\t1\n", "kernel\t6.2\nboot\t2\nfirewall filter -A INPUT -j DROP\n");
    let look = |text| {
        Some(HealthyLook { time: Default::default(), fingerprint: Fingerprint::parse(text) })
    };
    for node in ALL {
        let now = if node == "master2" { new } else { old };
        site.checkup.fingerprints.insert(node.into(), Fingerprint::parse(now));
        site.checkup
            .healthy_looks
            .insert(node.into(), HealthyLooks { doctor: look(old), status: look(now) });
    }
    assert_eq!(site.doctor(), []);
    site.fail(Api, &["master2"]);
    let findings = site.doctor();
    assert_eq!(at(Severity::Info, &findings), ["node-changed@master2", "node-differs@master2"]);
    let rule = "firewall filter -A INPUT -j DROP";
    assert_eq!(
        findings[1].evidence,
        [&format!("new: {rule}"), "kernel: was 6.1, is 6.2", "it has rebooted"]
    );
    assert_eq!(
        findings[2].evidence,
        [&format!("only here: {rule}"), "kernel: 6.2 here, 6.1 there"]
    );
}

#[test]
fn two_members_of_etcd_are_a_warning() {
    let mut site = TestCluster::built();
    site.live().nodes[2].control_plane = false;
    assert!(warnings(&site.doctor()).contains(&"etcd-two-members".to_owned()));
}
