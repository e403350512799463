//! No bundle: packages from the nodes' own sources and a Kubernetes repository, images from a registry.

use anyhow::{Result, ensure};
use kubewright_lab::{
    ADMIN, Account, Node, Options, Source, UNPRIVILEGED,
    harness::{PRIVATE_CA, PRIVATE_REGISTRY, PROXY},
};

use super::bundle::expect_blocked;
use crate::{build, check_plan_is_empty, kubectl::kubectl, scenario};

#[test]
#[ignore = "needs the lab"]
fn one_node_from_a_mirror() -> Result<()> {
    scenario(
        Options { masters: 1, workers: 0, source: Source::Online, ..Options::default() },
        |lab| {
            build(lab)?;
            lab.stage("the Kubernetes repository's signature is checked");
            let unchecked = Node::Master(1).try_sh("grep -rEi 'trusted(=|: *)yes' /etc/apt /var/lib/kubewright --include '*.list' --include '*.sources'")?;
            ensure!(
                unchecked.stdout.is_empty(),
                "these sources are trusted blindly:\n{}",
                unchecked.stdout
            );
            check_plan_is_empty(lab)
        },
    )
}

#[test]
#[ignore = "needs the lab"]
fn through_a_proxy_from_a_private_registry() -> Result<()> {
    let options = Options {
        masters: 1,
        workers: 0,
        source: Source::Online,
        gateway: false,
        ..Options::default()
    };
    scenario(options, |lab| {
        let _servers = lab.serve_private_registry_and_proxy()?;
        let login = |account: Account| {
            format!("username: {}, password: {{ env: {} }}", account.name, account.variable)
        };
        let proxy = format!("proxy: {{ http: \"http://{PROXY}\", {} }}", login(UNPRIVILEGED));
        let save = |proxy: &str, settings: &str| {
            let mut file = lab.cluster_file();
            file.kubernetes[1] = format!("imageRepository: {PRIVATE_REGISTRY}/google_containers");
            file.rest[1] += &format!("\n  \"{PRIVATE_REGISTRY}\": {{ {settings} }}\n{proxy}");
            lab.save(&file)
        };
        let trusted = format!("ca: {PRIVATE_CA}");
        let mut refusals = Ok(());
        for (proxy, settings, finding) in [
            ("", trusted.clone(), "registry-unreachable"),
            (&proxy, login(ADMIN), "registry-ca-untrusted"),
            (&proxy, trusted.clone(), "registry-login-refused"),
        ] {
            lab.stage(&format!("preflight finds {finding}"));
            save(proxy, &settings)?;
            refusals =
                refusals.and(expect_blocked(lab, &[finding, "google_containers/kube-apiserver:"]));
        }
        save(&proxy, &format!("{trusted}, {}", login(ADMIN)))?;
        build(lab)?;
        check_plan_is_empty(lab)?;

        lab.stage("the kubelet pulls with the login");
        kubectl(lab, &format!("run private --image {PRIVATE_REGISTRY}/busybox:1 -- sleep 600"))?;
        kubectl(lab, "wait --for condition=Ready --timeout 60s pod/private")?;

        lab.stage("apt used the proxy, and no pod knows of it");
        let log = lab.proxy_log()?;
        ensure!(log.contains("kubeadm_1.") && !log.contains(":6443"), "the proxy's log is:\n{log}");
        let leaks = Node::Master(1).try_sh(
            "set +e
             for pid in $(pgrep 'kube-|etcd|coredns|kubelet'); do grep -ail '_proxy=' /proc/$pid/environ; done
             grep -ril '_proxy' /etc/kubernetes/manifests
             find /var/lib/kubewright/proxy.env /etc/containerd/config.toml -perm /077",
        )?;
        ensure!(leaks.stdout.is_empty(), "{leaks}");

        lab.stage("reset takes both logins off the node");
        lab.kubewright(&["reset", "--all", "--yes"])?;
        Node::Master(1).sh(
            "[ ! -e /var/lib/kubewright/proxy.env ] && ! grep -s '^auth' /etc/containerd/config.toml",
        )?;
        refusals
    })
}
