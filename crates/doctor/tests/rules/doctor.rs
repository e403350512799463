use kubewright_model::{
    Action, Failure, Finding, Interface,
    Probe::{self, *},
    ids::step,
};

use crate::site::*;

fn connect(host: &str, port: u16) -> Probe {
    Connect { host: host.into(), port }
}

#[test]
fn healthy_sites_have_no_findings_whatever_their_logs_once_said() {
    assert_eq!(TestCluster::fresh().doctor(), []);
    let mut site = TestCluster::built();
    site.journal(
        "master1",
        "kubelet",
        "failed to run Kubelet: running with swap on is not supported",
    );
    site.answer("master1", PodLog { pod: "etcd".into() }, "request cluster ID mismatch");
    assert_eq!(site.doctor(), []);
}

#[test]
fn each_fault_is_named_alone() {
    let cases: &[(&str, Fault)] = &[
        ("fstab-mount-commented@worker1", |s| {
            s.answer("worker1", CommentedMounts, "UUID=1 / ext4\n")
        }),
        ("ip-forward-off@worker1", |s| s.alter("worker1", Sysctls, "ip_forward=1", "ip_forward=0")),
        ("bridge-nf-call-off@worker1", |s| s.alter("worker1", Sysctls, "iptables=1", "iptables=0")),
        ("br-netfilter-not-loaded@worker1", |s| s.answer("worker1", Sysctls, "ip_forward=1\n")),
        ("containerd-cri-disabled@worker1", |s| {
            s.alter("worker1", Containerd, "plugin ok", "plugin absent")
        }),
        ("containerd-cri-config-invalid@worker1", |s| {
            s.alter("worker1", Containerd, "plugin ok", "plugin error")
        }),
        ("cgroup-driver-mismatch@worker1", |s| {
            s.alter("worker1", Containerd, "SystemdCgroup = true", "")
        }),
        ("sandbox-image-unavailable@worker1", |s| {
            s.alter("worker1", Containerd, "pause:3.10", "pause:3.6")
        }),
        ("images-wrong-namespace@master2", |s| {
            s.alter("master2", Images, "k8s.io registry", "default registry")
        }),
        ("image-missing@master2", |s| s.alter("master2", Images, "etcd:", "other:")),
        ("service-stopped@master2", |s| s.unit("master2", "haproxy", STOPPED)),
        ("haproxy-config-no-final-newline@master2", |s| {
            s.answer("master2", Haproxy, "error Missing LF on last line")
        }),
        ("haproxy-bind-nonlocal@master2", |s| {
            s.answer("master2", Haproxy, "bind 192.0.2.58:16443")
        }),
        ("haproxy-backends-down@master2", |s| {
            s.answer("master2", Haproxy, "server 192.0.2.11:6444");
            s.answer("master2", connect("192.0.2.11", 6444), "refused");
        }),
        ("keepalived-wrong-interface@master2", |s| s.alter("master2", Keepalived, "eth0", "ens33")),
        ("keepalived-script-not-found@master2", |s| {
            s.answer("master2", Keepalived, "check Script `x` now returning 127")
        }),
        ("keepalived-script-insecure@master2", |s| {
            s.answer("master2", Keepalived, "script /opt/check");
            s.answer(
                "master2",
                Ownership { path: "/opt/check".into() },
                "root 755 /opt/check\nroot 777 /opt\n",
            );
        }),
        ("vrid-clash@master2", |s| {
            s.alter(
                "master2",
                Keepalived,
                "interface ",
                "said (VI_1) received an invalid passwd!\ninterface ",
            )
        }),
        ("vip-not-held", |s| s.facts("master1").interfaces[0].addresses.truncate(1)),
        ("vrrp-adverts-blocked", |s| {
            s.facts("master2").interfaces[0].addresses.push(net("192.0.2.58/32"))
        }),
        ("api-port-firewalled@master2", |s| {
            s.answer("worker1", connect("192.0.2.12", 6443), "timeout")
        }),
        ("mtu-mismatch@master1", |s| s.facts("master1").interfaces[0].mtu = 1400),
        ("resolv-conf-missing@worker1", |s| {
            s.alter("worker1", KubeletConfig, "nameserver", "missing /x\n")
        }),
        ("coredns-forward-loop@worker1", |s| {
            s.answer("worker1", KubeletConfig, "nameserver 127.0.0.53 in /etc/resolv.conf");
            s.answer(
                "worker1",
                PodLog { pod: "coredns".into() },
                "[FATAL] plugin/loop: Loop detected",
            );
        }),
        ("etcd-stale-member@master3", |s| {
            *s.facts("master3") = TestCluster::fresh().facts("master3").clone()
        }),
        ("etcd-learner-not-syncing@master3", |s| {
            s.alter("master1", EtcdMembers, "13:2379, false", "13:2379, true")
        }),
        ("cni-not-configured@worker1", |s| s.answer("worker1", Cni, "")),
        ("cni-plugins-missing@worker1", |s| s.alter("worker1", Cni, "bin/bridge", "bin/other")),
        ("cni-bin-dir-mismatch@worker1", |s| {
            s.alter("worker1", Containerd, "/opt/cni/bin", "/usr/lib/cni")
        }),
        ("pod-cidr-not-assigned@worker1", |s| s.live().nodes[3].pod_range = None),
        ("stale-cni-interface@worker1", |s| {
            let addresses = vec![net("10.244.9.1/24")];
            s.facts("worker1").interfaces.push(Interface {
                name: "cni0".into(),
                addresses,
                ..Interface::default()
            });
        }),
        ("pod-route-missing@worker1", |s| s.facts("worker1").routes.truncate(3)),
        ("no-default-route@worker1", |s| s.facts("worker1").routes.retain(|route| route.ours)),
        ("ssh-unreachable@worker1", |s| s.lose("worker1", Failure::new("timed out"))),
    ];
    for (expected, fault) in cases {
        let mut site = TestCluster::built();
        fault(&mut site);
        assert_eq!(errors(&site.doctor()), [*expected]);
    }
}

/// Each finding after the first is a symptom of an earlier one.
pub fn chain(site: &TestCluster) -> Vec<String> {
    let findings = site.doctor();
    for (index, finding) in findings.iter().enumerate().skip(1) {
        let follows = |earlier: &Finding| finding.caused_by.as_ref() == Some(&earlier.id);
        assert!(findings[..index].iter().any(follows), "{findings:#?}");
    }
    findings.into_iter().map(|finding| finding.id.to_string()).collect()
}

#[test]
fn swap_is_found_behind_a_node_that_is_not_ready() {
    let mut site = TestCluster::built();
    site.facts("worker1").swap = vec!["/swap.img".into()];
    site.unit("worker1", "kubelet", CRASHED);
    site.live().nodes[3].ready = false;
    assert_eq!(chain(&site), ["swap-enabled", "service-stopped", "node-not-ready"]);
    assert_eq!(actions(&site.doctor()[0]), [&Action::RerunStep { step: step::SWAP }]);
}

#[test]
fn a_wrong_password_is_found_behind_two_vip_holders() {
    let mut site = TestCluster::built();
    site.alter("master1", Keepalived, "password ", "password x");
    site.facts("master2").interfaces[0].addresses.push(net("192.0.2.58/32"));
    assert_eq!(chain(&site), ["vrrp-auth-mismatch", "vrrp-adverts-blocked"]);
    assert_eq!(site.doctor()[0].node.as_deref(), Some("master1"));
}

#[test]
fn a_control_plane_that_drops_adverts_is_named_however_many_hold_the_vip() {
    let named = ["vrrp-adverts-blocked@master3"];
    for rule in ["-A INPUT -p vrrp -j DROP", "-A OUTPUT -p 112 -j REJECT"] {
        let mut site = TestCluster::built();
        site.answer("master3", FilterRules, rule);
        assert_eq!(errors(&site.doctor()), named);
        site.facts("master3").interfaces[0].addresses.push(net("192.0.2.58/32"));
        assert_eq!(errors(&site.doctor()), named);
        assert_eq!(site.doctor()[0].evidence, [rule]);
    }
    let mut site = TestCluster::built();
    site.answer("master3", FilterRules, "-A INPUT -d 224.0.0.0/4 -j DROP");
    assert_eq!(site.doctor(), []);
    site.alter("master3", Keepalived, "adverts unicast", "");
    assert_eq!(errors(&site.doctor()), named);
}

#[test]
fn an_election_is_a_clash_only_with_a_stranger() {
    let forced = |sender| {
        format!(
            "Received advert from {sender} with lower priority 150, ours 150, forcing new election"
        )
    };
    for (said, expected) in [
        (forced("192.0.2.12"), &[][..]),
        ("(VI_1) Receive advertisement timeout".to_owned(), &[]),
        (forced("192.0.2.120"), &["vrid-clash@master3"]),
    ] {
        let mut site = TestCluster::built();
        site.alter("master3", Keepalived, "interface ", &format!("said {said}\ninterface "));
        assert_eq!(errors(&site.doctor()), expected);
    }
}

#[test]
fn a_pods_own_log_is_read_when_it_is_down() {
    let mut site = TestCluster::built();
    site.stop("master3", "etcd");
    site.answer("master3", PodLog { pod: "etcd".into() }, "request cluster ID mismatch");
    assert_eq!(chain(&site), ["etcd-stale-data-dir", "control-plane-pod-down"]);
}

#[test]
fn a_failing_system_pod_leads_to_its_cause() {
    let mut site = TestCluster::built();
    let pods = SystemPods { server: "192.0.2.11:6443".into() };
    site.answer("master1", pods.clone(), "coredns-1|worker1|ContainerCreating|");
    assert_eq!(warnings(&site.doctor()), ["system-pod-failing@worker1"]);
    site.answer(
        "master1",
        pods,
        "coredns-1|worker1|ErrImagePull|failed to pull m.example/coredns:v1: not found",
    );
    assert_eq!(chain(&site), ["coredns-image-path", "system-pod-failing"]);
}

#[test]
fn a_proxy_matters_unless_the_endpoint_is_excepted() {
    let mut site = TestCluster::built();
    site.answer("worker1", KubeletProxy, "proxy\nexcept localhost, 192.0.2.0/24\n");
    assert_eq!(site.doctor(), []);
    site.answer("worker1", KubeletProxy, "proxy\nexcept localhost\n");
    site.live().nodes[3].ready = false;
    assert_eq!(chain(&site), ["proxy-intercepts-cluster-traffic", "node-not-ready"]);
}

#[test]
fn a_lost_quorum_heads_its_consequences() {
    let mut site = TestCluster::built();
    site.survey.live = None;
    site.stop("master2", "etcd");
    site.stop("master3", "etcd");
    assert_eq!(chain(&site)[0], "etcd-quorum-lost");
}

#[test]
fn two_faults_are_two_causes() {
    let mut site = TestCluster::built();
    site.unit("worker1", "containerd", STOPPED);
    site.facts("master1").interfaces[0].addresses.truncate(1);
    let findings = site.doctor();
    assert_eq!(errors(&findings), ["containerd-not-running@worker1", "vip-not-held"]);
    assert!(findings.iter().all(|finding| finding.caused_by.is_none()));
}

#[test]
fn no_step_is_offered_on_a_node_that_something_else_built() {
    let mut site = TestCluster::built();
    site.facts("worker1").record = None;
    site.alter("worker1", Containerd, "plugin ok", "plugin absent");
    let findings = site.doctor();
    assert_eq!(errors(&findings), ["containerd-cri-disabled@worker1"]);
    assert!(actions(&findings[0]).is_empty());
}
