use kubewright_model::*;

use crate::site::*;

/// As the survey finds a site on which something else did all that has been done.
fn foreign(mut site: TestCluster) -> TestCluster {
    for (name, facts) in &mut site.survey.facts {
        facts.record = None;
        facts.setup = Setup {
            playbook: true,
            admitted: facts.kube.completed,
            node_name: facts.kube.completed.then(|| name.clone()),
            router_id: Some(51),
            ..Setup::default()
        };
    }
    site.cluster = site.survey.recognise(&site.cluster);
    site
}

fn stopped_builds() -> [TestCluster; 4] {
    let [mut haproxy, mut init, mut join] = [(); 3].map(|()| TestCluster::fresh());
    haproxy.install("master1");
    init.start_joining("master1");
    join.join("master1");
    join.start_joining("master2");
    join.live().nodes.truncate(1);
    let mut join = foreign(join);
    join.facts("master2").setup.admitted = true;
    let learner = "2, started, master2, https://192.0.2.12:2380, https://192.0.2.12:2379, true\n";
    join.answer("master1", Probe::EtcdMembers, learner);
    [foreign(haproxy), foreign(init), join, foreign(TestCluster::built())]
}

#[test]
fn only_the_flag_lets_a_foreign_build_go_on() {
    for (index, mut site) in stopped_builds().into_iter().enumerate() {
        let refusals: Vec<_> = site.preflight().into_iter().filter(Finding::blocks).collect();
        assert_eq!(refusals.len(), NODES.len(), "case {index}");
        for refusal in refusals {
            assert!(refusal.remedies[0].summary.contains("apply --adopt"), "{refusal:?}");
        }
        site.cluster.adopt = true;
        assert_eq!(errors(&site.preflight()), NONE, "case {index}");
    }
}

#[test]
fn what_stands_in_the_way_is_named_and_cannot_be_ignored() {
    let cases: &[(&str, Fault)] = &[
        ("knows it as w1", |s| s.facts("worker1").setup.node_name = Some("w1".into())),
        ("API does not answer", |s| s.survey.live = None),
        ("`clusterAddress`", |s| s.facts("master2").setup.advertised = "192.0.2.99".parse().ok()),
        ("did not come from", |s| drop(s.facts("worker1").packages.remove("containerd"))),
        ("router id is 51", |s| s.cluster.vip.as_mut().unwrap().router_id = 60),
        ("master3 is a control plane", |s| drop(s.cluster.nodes.remove(2))),
        ("before CoreDNS", |s| s.facts("master1").setup.lacks_add_ons = true),
        ("no control-plane label", |s| s.facts("master2").kube.completed = false),
        ("pid 812", |s| s.answer("master1", Probe::Processes, "812 kubeadm ssh.service\n")),
        ("no other control plane answers", |s| s.facts("master1").kube.completed = false),
    ];
    for (words, fault) in cases {
        let mut site = foreign(TestCluster::built());
        (site.cluster.adopt, site.cluster.ignore) = (true, vec!["cannot-adopt".into()]);
        fault(&mut site);
        let findings = site.preflight();
        let mut refusals =
            findings.iter().filter(|f| f.id.as_str() == "cannot-adopt" && f.blocks());
        assert!(refusals.any(|f| f.evidence.concat().contains(words)), "{words}: {findings:#?}");
    }
}

#[test]
fn the_flag_takes_neither_another_clusters_node_nor_a_bare_etcd() {
    let mut site = TestCluster::fresh();
    site.cluster.adopt = true;
    site.facts("master1").kube.etcd_data = true;
    assert_eq!(errors(&site.preflight()), ["etcd-stale-data-dir@master1"]);
    let mut site = TestCluster::built();
    site.cluster.adopt = true;
    site.facts("worker1").record.as_mut().unwrap().cluster = "prod".into();
    assert_eq!(errors(&site.preflight()), ["foreign-cluster@worker1"]);
}

#[test]
fn settings_are_dropped_only_when_the_file_says_so() {
    let mut site = foreign(TestCluster::built());
    site.cluster.adopt = true;
    let line = "/etc/haproxy/haproxy.cfg: bind :443";
    site.facts("master1").setup.customised = vec![line.into()];
    site.facts("worker1").setup.customised = vec![line.into()];
    assert_eq!(errors(&site.preflight()), ["adoption-drops-settings@master1"]);
    site.cluster.ignore = vec!["adoption-drops-settings".into()];
    assert_eq!(errors(&site.preflight()), NONE);
}

#[test]
fn the_doctor_recognises_a_healthy_foreign_cluster() {
    let (findings, _) = foreign(TestCluster::built()).examine(kubewright_doctor::Stage::Doctor);
    assert_eq!(errors(&findings), NONE);
    assert!(findings.iter().any(|finding| finding.id.as_str() == "built-elsewhere"));
}
