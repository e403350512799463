use kubewright_bundle::{Bundle, Unmet, planning_index};
use kubewright_model::{PackageFormat, Version, WantedPackage};
use kubewright_node::packages::{
    PackageCommand::{self, *},
    Simulation, Source,
    Sources::*,
};

use crate::root::Root;

/// dnf and rpm work on the folder `system`, and systemctl does nothing.
const SETUP: &str = r#"
mkdir -p bin system etc/dnf etc/yum.repos.d
printf '[main]\nexcludepkgs = kernel*, vim\nbest=True\ngpgcheck=1\n' >etc/dnf/dnf.conf
wrap() { printf '#!/bin/sh\nexec %s "$@"\n' "$2" >"bin/$1" && chmod +x "bin/$1"; }
wrap dnf "$(command -v dnf) --installroot=$PWD/system --releasever=9 --config=$PWD/etc/dnf/dnf.conf --noplugins"
wrap rpm "$(command -v rpm) --root=$PWD/system"
wrap systemctl true
echo "PATH=$PWD/bin:\$PATH" >env
pack repo kubelet 1.32.3 'Requires: iptables'
pack repo kubelet 1.33.4 'Requires: iptables'
pack repo iptables-nft 1.8.10 'Epoch: 1' 'Provides: iptables'
pack repo runc 1.1.12
pack repo podman 4.9.4 'Requires: runc'
pack repo haproxy 2.4.22 'Requires: libx.so.1()(64bit), lua >= 5.4'
publish repo packager
"#;

fn node() -> Root {
    let moved = &["/var/lib/kubewright", "/etc/dnf", "/etc/yum.repos.d"];
    let root = Root::new("rocky-9", moved, &format!("{RPMS}{SETUP}"));
    trust(&root, "packager.asc");
    root
}

const RPMS: &str = include_str!("../../../../tests/rpms.sh");

fn trust(root: &Root, key: &str) {
    let (base, keyrings) = (root.path("repo"), vec![root.path(key)]);
    root.use_sources(&[Source::Local { base, index: String::new(), keyrings, has_modules: false }]);
    root.run(IsIndexed(Ours)).unwrap_err();
    root.run(Update(Ours)).unwrap();
    root.run(IsIndexed(Ours)).unwrap();
}

fn kubelet(minor: u32, patch: u32) -> [WantedPackage; 1] {
    [WantedPackage::exactly("kubelet", Version::new(1, minor, patch))]
}

fn installed(root: &Root, name: &str) -> Option<String> {
    root.manager.installed(&root.run(ListInstalled).unwrap()).remove(name)
}

/// What it would install, and what it would remove.
fn plan(root: &Root, command: PackageCommand<'_>) -> (String, String) {
    let Simulation::Possible { mut installs, removes, .. } =
        root.manager.simulation(&root.run(command).unwrap())
    else {
        panic!()
    };
    installs.sort();
    (installs.join(" "), removes.join(" "))
}

#[test]
#[ignore = "needs root and dnf"]
fn a_package_is_installed_held_and_upgraded() {
    let root = node();
    assert_eq!(plan(&root, Simulate(Ours, &kubelet(32, 3))).0, "iptables-nft kubelet");
    let files = root.manager.local_files(&root.run(ListDownloads(Ours, &kubelet(32, 3))).unwrap());
    let names = ["iptables-nft-1.8.10", "kubelet-1.32.3"];
    assert_eq!(files, names.map(|name| root.path(&format!("repo/{name}-1.el9.x86_64.rpm"))));
    root.run(Install(Ours, &kubelet(32, 3))).unwrap();
    assert_eq!(installed(&root, "iptables").unwrap(), "1.8.10-1.el9");

    let config = root.sh("cat etc/dnf/dnf.conf").unwrap();
    root.run(IsHeld(&["kubelet"])).unwrap_err();
    for _ in 0..2 {
        root.run(Hold(&["kubelet", "kubeadm"])).unwrap();
    }
    root.run(IsHeld(&["kubelet"])).unwrap();
    root.run(IsHeld(&["kubeadm", "kubelet"])).unwrap_err();
    assert!(root.sh("cat etc/dnf/dnf.conf").unwrap().contains("excludepkgs=kernel* vim kubelet\n"));
    assert!(root.run(Install(Ours, &kubelet(33, 4))).unwrap_err().contains("exclude filtering"));

    root.run(Unhold(&["kubelet"])).unwrap();
    assert_eq!(root.sh("cat etc/dnf/dnf.conf").unwrap(), config.replace(" = kernel*,", "=kernel*"));
    root.run(Install(Ours, &kubelet(33, 4))).unwrap();
    assert_eq!(installed(&root, "kubelet").unwrap(), "1.33.4-1.el9");
}

#[test]
#[ignore = "needs root and dnf"]
fn dockers_containerd_takes_runcs_place_and_shows_what_would_go_with_it() {
    let (root, containerd) = (node(), [WantedPackage::any("containerd.io")]);
    root.run(Install(Ours, &[WantedPackage::any("podman")])).unwrap();
    let publish = |version: &str| {
        root.sh(&format!("{RPMS}pack repo containerd.io {version} 'Conflicts: runc' 'Obsoletes: runc'; publish repo packager")).unwrap();
        root.run(Update(Ours)).unwrap();
    };
    publish("1.7.28");
    assert!(plan(&root, Simulate(Ours, &containerd)).1.contains("podman"));
    root.sh("bin/rpm -e podman").unwrap();
    assert_eq!(plan(&root, Simulate(Ours, &containerd)), ("containerd.io".into(), "runc".into()));
    root.run(Install(Ours, &containerd)).unwrap();
    root.run(Hold(&["containerd.io"])).unwrap();

    publish("2.2.2");
    let versions = root.run(ListVersions(Ours, &["containerd.io"])).unwrap();
    assert!(versions.starts_with("containerd.io 2.2.2-1.el9\n"), "{versions}");
    assert_eq!(
        plan(&root, SimulateReplace(Ours, &containerd)),
        ("containerd.io".into(), "".into())
    );
    root.run(Replace(Ours, &containerd)).unwrap();
    assert_eq!(installed(&root, "containerd.io").unwrap(), "2.2.2-1.el9");
}

#[test]
#[ignore = "needs root and dnf"]
fn sshd_follows_openssl_to_a_new_series() {
    let (root, haproxy) = (node(), [WantedPackage::any("balancer")]);
    let publish = |packing: &str| {
        root.sh(&format!("{RPMS}{packing}; publish repo packager")).unwrap();
        root.run(Update(Ours)).unwrap();
    };
    publish("pack repo openssl-libs 3.0.7; pack repo openssh-server 8.7");
    root.run(Install(Ours, &["openssl-libs", "openssh-server"].map(WantedPackage::any))).unwrap();

    publish(
        "rm repo/openssh-server*; pack repo openssl-libs 3.2.2; pack repo balancer 2.4 'Requires: openssl-libs >= 3.2'",
    );
    assert!(root.run(Simulate(Ours, &haproxy)).unwrap_err().contains("would break sshd"));
    assert!(root.run(Install(Ours, &haproxy)).unwrap_err().contains("would break sshd"));

    publish("pack repo openssh-server 8.8");
    assert!(plan(&root, Simulate(Ours, &haproxy)).0.contains("openssh-server"));
    root.run(Install(Ours, &haproxy)).unwrap();
    assert_eq!(installed(&root, "openssh-server").unwrap(), "8.8-1.el9");
}

#[test]
#[ignore = "needs root and dnf"]
fn a_package_that_another_key_has_signed_is_not_installed() {
    let root = node();
    root.sh(&format!("{RPMS}pack other jq 1.6; publish other stranger")).unwrap();
    trust(&root, "stranger.asc");
    assert!(root.run(Install(Ours, &kubelet(33, 4))).unwrap_err().contains("GPG check FAILED"));
    assert_eq!(installed(&root, "kubelet"), None);
}

#[test]
#[ignore = "needs root and dnf"]
fn a_dead_source_stops_the_update_only_if_it_is_ours() {
    let root = node();
    root.sh(r#"printf '[gone]\nname=gone\nbaseurl=file://%s/gone\nskip_if_unavailable=0\n' "$PWD" >etc/yum.repos.d/a.repo"#).unwrap();
    root.run(Update(WithTheNodes)).unwrap();
    assert_eq!(plan(&root, Simulate(WithTheNodes, &kubelet(33, 4))).0, "iptables-nft kubelet");
    let said = root.run(Simulate(WithTheNodes, &[WantedPackage::any("jq")])).unwrap_err();
    assert!(said.contains("could not be updated") && said.contains("/gone/repodata"), "{said}");

    root.sh("rm -r repo").unwrap();
    root.run(Update(WithTheNodes)).unwrap_err();
    root.run(IsIndexed(WithTheNodes)).unwrap_err();
}

#[test]
#[ignore = "needs root and dnf"]
fn a_folders_index_alone_shows_what_it_lacks() {
    let root = node();
    let bundle = Bundle::open(&[root.path("repo").into()], None).unwrap();
    let offered = Vec::from_iter(bundle.parts[0].packages());
    let index = planning_index(PackageFormat::Rpm, &offered, ["kubelet", "haproxy"].into_iter());
    assert!(!index.contains("podman"));
    assert_eq!(plan(&root, SimulateFrom(&index, &kubelet(33, 4))).0, "iptables-nft kubelet");

    let mut unmet = Unmet::new(&[&kubelet(34, 0)[..], &[WantedPackage::any("haproxy")]].concat());
    while unmet.learn(&root.run(SimulateFrom(&index, &unmet.wanted)).unwrap_err()) {}
    assert_eq!(
        Vec::from_iter(unmet.missing.iter().map(ToString::to_string)),
        [
            "kubelet (= 1.34.0)",
            "libx.so.1()(64bit), which haproxy needs",
            "lua (>= 5.4), which haproxy needs"
        ]
    );
}

#[test]
#[ignore = "needs root and dnf"]
fn an_upgrade_leaves_held_packages_and_needs_every_source_of_the_nodes() {
    let root = node();
    root.run(Install(Ours, &[kubelet(32, 3)[0].clone(), WantedPackage::any("runc")])).unwrap();
    root.run(Hold(&["kubelet"])).unwrap();
    root.run(Update(TheNodes)).unwrap();
    assert!(root.run(SimulateUpgrade).unwrap_err().contains("it has no package sources"));

    let own = r#"pack repo runc 1.2.0; publish repo packager
        for name in repo gone; do
            printf '[%s]\nname=-\nbaseurl=file://%s\ngpgkey=file://%s\n' $name "$PWD/$name" "$PWD/packager.asc" >etc/yum.repos.d/$name.repo
        done"#;
    root.sh(&format!("{RPMS}{own}")).unwrap();
    root.run(Update(TheNodes)).unwrap();
    assert!(root.run(SimulateUpgrade).unwrap_err().contains("could not be read: gone"));

    root.sh("rm etc/yum.repos.d/gone.repo").unwrap();
    root.run(Update(TheNodes)).unwrap();
    assert_eq!(plan(&root, SimulateUpgrade).0, "runc");
    root.run(DownloadUpgrade).unwrap();
    assert_eq!(installed(&root, "runc").unwrap(), "1.1.12-1.el9");
    // As rpm does with a changed file that is not marked `noreplace`.
    let replace = r#"echo ours >file; echo "sum $PWD/file" >var/lib/kubewright/checksums
        sed -i '1a sleep 0.1; mv file file.rpmsave; echo theirs >file' bin/dnf"#;
    root.sh(replace).unwrap();
    root.run(Upgrade).unwrap();
    let versions = ["runc", "kubelet"].map(|name| installed(&root, name).unwrap());
    assert_eq!(versions, ["1.2.0-1.el9", "1.32.3-1.el9"]);
    assert_eq!(root.sh("cat file file.rpmnew").unwrap(), "ours\ntheirs\n");
}
