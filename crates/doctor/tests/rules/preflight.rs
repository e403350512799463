use kubewright_doctor::Stage;
use kubewright_model::*;

use crate::site::*;

fn bundle(kubernetes: &str, containerd: &str) -> Option<BundleSummary> {
    let packages = ["kubeadm", "kubelet", "kubectl"].map(|name| (name, kubernetes));
    let packages = packages.into_iter().chain([("containerd", containerd)]);
    Some(BundleSummary {
        packages: packages.map(|(name, version)| (name.into(), [version.into()].into())).collect(),
        architectures: ["amd64".into()].into(),
        bytes: 500 << 20,
        ..BundleSummary::default()
    })
}

#[test]
fn healthy_nodes_pass_at_every_point_of_a_build() {
    let mut site = TestCluster::fresh();
    site.bundle = bundle("1.33.4-1.1", "1.7.24~ds1-6");
    site.facts("worker1").swap = vec!["/swap.img".into()];
    site.unit("worker1", "containerd", MASKED);
    for progress in [TestCluster::install, TestCluster::join] {
        for (name, _) in NODES {
            let findings = site.preflight();
            assert_eq!((errors(&findings), warnings(&findings)), (vec![], vec![]));
            progress(&mut site, name);
        }
    }
}

#[test]
fn a_healthy_cluster_costs_no_probe() {
    let (findings, evidence) = TestCluster::built().examine(Stage::Preflight);
    assert_eq!(errors(&findings), NONE);
    assert_eq!(evidence, Evidence::new());
}

#[test]
fn each_obstacle_is_named() {
    let cases: &[(&str, Fault)] = &[
        ("unsupported-os@worker1", |s| s.facts("worker1").os.id = "rocky".into()),
        ("unsupported-os@worker1", |s| s.facts("worker1").systemd = false),
        ("architecture-mismatch@worker1", |s| s.facts("worker1").architecture = "arm64".into()),
        ("node-too-small@master2", |s| s.facts("master2").cpus = 1),
        ("disk-pressure@worker1", |s| s.facts("worker1").disk_free_mb = 2000),
        ("clock-skew@master1", |s| s.facts("master1").clock_offset_ms = -600_000),
        ("duplicate-machine-identity@worker1", |s| s.facts("worker1").machine_id = "id-11".into()),
        ("node-listed-twice@worker1", |s| *s.facts("worker1") = s.facts("master1").clone()),
        ("kernel-module-missing@worker1", |s| {
            s.facts("worker1").missing_modules = vec!["overlay".into()]
        }),
        ("proxy-mode-unsupported@worker1", |s| {
            s.cluster.network.proxy_mode = ProxyMode::Ipvs;
            s.facts("worker1").missing_modules = vec!["ip_vs".into()];
        }),
        ("cgroup-v1-unsupported@master1", |s| {
            (s.bundle, s.cluster.kubernetes.version) = (None, Version::new(1, 35, 0));
        }),
        ("interface-not-found@worker1", |s| s.cluster.nodes[3].interface = Some("ens33".into())),
        ("advertise-address-not-local@worker1", |s| {
            s.cluster.nodes[3].cluster_address = "192.0.2.99".parse().ok()
        }),
        ("no-cluster-address@worker1", |s| s.cluster.nodes[3].address = "2001:db8::1".into()),
        ("routed-across-subnets@worker1", |s| {
            s.cluster.nodes[3].address = "192.0.2.200".into();
            s.facts("worker1").interfaces[0].addresses = vec![net("192.0.2.200/25")];
        }),
        ("cidr-overlap@worker1", |s| s.facts("worker1").routes.push(route("10.100.0.0/16", false))),
        ("vip-off-subnet@master1", |s| {
            s.cluster.vip = Some(Vip::new("192.0.2.255".parse().unwrap()))
        }),
        ("vip-in-use@worker1", |s| s.cluster.vip = Some(Vip::new("192.0.2.21".parse().unwrap()))),
        ("vip-in-use", |s| {
            let address = "192.0.2.58".parse().unwrap();
            s.answer("master1", Probe::AddressHolder { address }, "02:00:00:00:00:99\n");
        }),
        ("haproxy-port-taken@master2", |s| {
            s.facts("master2").listeners.push(listener(16443, "nginx"))
        }),
        ("port-in-use@master2", |s| s.facts("master2").listeners.push(listener(2379, "etcd"))),
        ("orphaned-control-plane-process@master2", |s| {
            s.facts("master2").listeners.push(listener(10259, "kube-scheduler"))
        }),
        ("package-version-not-in-repo", |s| s.bundle = bundle("1.30.3-1.1", "1.7.24")),
        ("containerd-too-old", |s| s.bundle = bundle("1.33.4-1.1", "1.4.13~ds1-1")),
    ];
    for (expected, fault) in cases {
        let mut site = TestCluster::fresh();
        site.bundle = bundle("1.33.4-1.1", "1.7.24");
        fault(&mut site);
        assert_eq!(errors(&site.preflight()).first().map(String::as_str), Some(*expected));
    }
}

#[test]
fn lesser_things_only_warn() {
    let cases: &[(&str, Fault)] = &[
        ("containerd-older-than-recommended", |s| {
            s.bundle = bundle("1.33.4-1.1", "1.6.20~ds1-1+b1")
        }),
        ("two-control-planes", |s| s.cluster.nodes[2].role = Role::Worker),
        ("mixed-time-sources", |s| s.facts("master1").time_source = TimeSource::Own),
        ("clock-skew@worker1", |s| s.facts("worker1").clock_offset_ms = 9000),
        ("cidr-overlap@worker1", |s| s.facts("worker1").routes.push(route("10.0.0.0/8", false))),
        ("ssh-unreachable@worker1", |s| s.lose("worker1", Failure::new("timed out"))),
    ];
    for (expected, fault) in cases {
        let mut site = TestCluster::fresh();
        fault(&mut site);
        let findings = site.preflight();
        assert_eq!((errors(&findings), warnings(&findings)), (vec![], vec![(*expected).into()]));
    }
}

#[test]
fn routes_that_a_pod_network_made_are_no_overlap() {
    let mut site = TestCluster::built();
    site.facts("worker1").routes.push(route("10.244.7.64/26", false));
    let bridge = Interface {
        name: "cni0".into(),
        addresses: vec![net("10.244.3.1/24")],
        ..Interface::default()
    };
    site.facts("worker1").interfaces.push(bridge);
    assert_eq!(warnings(&site.preflight()), NONE);
}

#[test]
fn of_two_clones_the_member_keeps_its_identity() {
    let mut site = TestCluster::fresh();
    site.join("master2");
    site.facts("master1").machine_id = "id-12".into();
    let findings = site.preflight();
    assert_eq!(errors(&findings), ["duplicate-machine-identity@master1"]);
    assert_eq!(actions(&findings[0]), [&Action::RenewIdentity { host_keys: false }]);
}

#[test]
fn an_ignored_finding_stays_visible_and_does_not_block() {
    let mut site = TestCluster::fresh();
    site.facts("master2").cpus = 1;
    site.cluster.ignore = vec!["node-too-small".into()];
    let findings = site.preflight();
    assert_eq!(errors(&findings), NONE);
    assert!(at(Severity::Info, &findings).contains(&"node-too-small@master2".into()));
}

#[test]
fn a_hold_counts_only_if_the_build_must_install_that_package_and_will_not_lift_it() {
    let mut site = TestCluster::fresh();
    site.answer("worker1", Probe::PackageDatabase, "held haproxy\nheld linux-image-amd64");
    site.answer("master1", Probe::PackageDatabase, "held haproxy");
    site.answer("master2", Probe::PackageDatabase, "held kubectl");
    site.answer("master3", Probe::PackageDatabase, "held kubelet\nheld kubeadm");
    site.facts("master3").packages.insert("kubeadm".into(), "1.30.3-1.1".into());
    assert_eq!(errors(&site.preflight()), ["packages-held@master1", "packages-held@master2"]);
}

#[test]
fn a_lone_runc_is_in_the_way_of_dockers_containerd_only() {
    let mut site = TestCluster::fresh();
    site.bundle = bundle("1.33.4-1.1", "1.7.24-1");
    site.facts("worker1").packages.insert("runc".into(), "1.1.5-1".into());
    assert_eq!(errors(&site.preflight()), NONE);
    let offered = &mut site.bundle.as_mut().unwrap().packages;
    offered.insert("containerd.io".into(), ["1.7.24-1".into()].into());
    assert_eq!(errors(&site.preflight()), ["containerd-runc-conflict@worker1"]);
    site.facts("worker1").packages.insert("containerd".into(), "1.7.24-1".into());
    assert_eq!(errors(&site.preflight()), NONE);
}

#[test]
fn another_architecture_comes_with_the_command_that_bundles_it() {
    let mut site = TestCluster::fresh();
    site.bundle = bundle("1.33.4-1.1", "1.7.24-1");
    site.facts("worker1").architecture = "arm64".into();
    let advice = &site.preflight()[0].remedies[0].summary;
    assert!(advice.contains("kubewright bundle build --os debian-12 --arch arm64"), "{advice}");
}
