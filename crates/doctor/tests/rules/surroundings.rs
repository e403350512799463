//! apt sources, the machine's surroundings, and machines examined without a cluster file.

use kubewright_model::*;

use crate::site::*;

#[test]
fn what_the_cluster_can_live_with_only_warns() {
    for (id, probe, text) in [
        (
            "apt-cdrom-source",
            Probe::PackageSources,
            "source /a.list file:/cdrom\nno-index file:/cdrom",
        ),
        ("offline-repo-index-missing", Probe::PackageSources, "no-index file:/srv"),
        ("apt-key-missing", Probe::PackageSources, "no-key /a.gpg"),
        ("apt-key-expired", Probe::PackageSources, "expired-key /a.gpg"),
        ("apt-release-expired", Probe::PackageSources, "expired-release a_InRelease Mon"),
        ("ssh-authorized-keys-permissions", Probe::Surroundings, "open 777 /root/.ssh"),
        ("ssh-noisy-shell-rc", Probe::Surroundings, "noisy root's /bin/bash prints 6 bytes"),
        ("multiple-cri-sockets", Probe::Surroundings, "socket /run/a.sock\nsocket /run/b.sock"),
    ] {
        let mut site = TestCluster::built();
        site.answer("worker1", probe, text);
        let findings = site.doctor();
        assert_eq!((warnings(&findings), findings.len()), (vec![format!("{id}@worker1")], 1));
    }
}

#[test]
fn a_mirror_is_tried_unless_there_is_a_bundle_or_a_proxy() {
    let source = "source /a.list http://192.0.2.9:81/debian\n";
    let mut site = TestCluster::built();
    site.answer("worker1", Probe::Connect { host: "192.0.2.9".into(), port: 81 }, "timeout");
    site.answer("worker1", Probe::PackageSources, &format!("{source}proxy"));
    assert_eq!(site.doctor(), []);
    site.answer("worker1", Probe::PackageSources, source);
    assert_eq!(warnings(&site.doctor()), ["online-repo-in-airgap@worker1"]);
    site.cluster.bundles.push("offline".into());
    assert_eq!(site.doctor(), []);
}

/// A small CentOS machine with no cluster file, and none of the services.
fn alone() -> TestCluster {
    let mut site = TestCluster::fresh();
    site.cluster.name.clear();
    site.survey.facts.retain(|name, _| name == "worker1");
    let facts = site.facts("worker1");
    (facts.os.id, facts.systemd, facts.memory_mb) = ("centos".into(), false, 512);
    for unit in ["containerd", "haproxy", "keepalived"] {
        site.unit("worker1", unit, "LoadState=not-found\nActiveState=inactive\n");
    }
    site
}

#[test]
fn any_machine_is_healthy_until_something_that_it_runs_is_not() {
    let mut site = alone();
    site.answer(
        "worker1",
        Probe::Surroundings,
        "noexec /tmp\nrequiretty /etc/sudoers:Defaults requiretty",
    );
    assert_eq!(
        at(Severity::Info, &site.doctor()),
        ["tmp-noexec@worker1", "sudo-requiretty@worker1"]
    );
    assert_eq!(site.doctor().len(), 2);

    site.unit("worker1", "haproxy", "LoadState=loaded\nActiveState=failed\nResult=left-files\n");
    site.answer("worker1", Probe::PidFile { path: "/var/run/haproxy.pid".into() }, "812");
    assert_eq!(errors(&site.doctor()), ["stale-pid-file@worker1", "service-stopped@worker1"]);
}

#[test]
fn a_machine_that_is_meant_for_kubeadm_is_held_to_its_needs() {
    let mut site = alone();
    site.facts("worker1").hostname = "k8s_1".into();
    assert_eq!(site.doctor(), []);
    site.facts("worker1").packages.insert("kubeadm".into(), "1.31.2-1.1".into());
    assert_eq!(errors(&site.doctor()), ["conntrack-missing@worker1", "invalid-node-name@worker1"]);
}
