//! One node with no VIP and no sudo: built with the user's own pod network, reset, and built again.

use anyhow::{Result, anyhow, ensure};
use kubewright_lab::{Login, Node, Options, harness::Scenario, paths};

use crate::{
    build, check_plan_is_empty,
    kubectl::{kubectl, kubectl_with_input},
    pods, scenario,
};

const NODE: Node = Node::Master(1);

#[test]
#[ignore = "needs the lab"]
fn own_network_then_reset_then_routed() -> Result<()> {
    scenario(Options { masters: 1, workers: 0, login: Login::Su, ..Options::default() }, |lab| {
        let manifest =
            include_str!("bridge.yaml").replace("BUSYBOX_IMAGE", &pods::busybox_image(lab));
        lab.write("bridge.yaml", &manifest)?;
        let mut file = lab.cluster_file();
        file.rest.push("network: { cni: { manifest: bridge.yaml } }".into());
        lab.save(&file)?;
        build(lab)?;
        check_pods_are_in(lab, "10.244.200.")?;
        check_plan_is_empty(lab)?;
        check_flannel_is_valid(lab)?;
        check_lost_image_returns(lab)?;

        lab.stage("reset leaves no cluster");
        lab.kubewright(&["reset", "--all", "--yes"])?;
        let left = NODE.try_sh(
            "ps -o pid,args -C etcd,kube-apiserver,kube-proxy,coredns --no-headers || true
             find /etc/kubernetes /var/lib/etcd /root/.kube/config -type f",
        )?;
        ensure!(left.stdout.is_empty(), "reset left:\n{}", left.stdout);

        lab.save(&lab.cluster_file())?;
        build(lab)?;
        check_pods_are_in(lab, "10.244.0.")
    })
}

fn check_pods_are_in(lab: &Scenario, range: &str) -> Result<()> {
    lab.stage("pods get their addresses from the chosen network");
    let probes = pods::probe_addresses(lab)?;
    ensure!(
        probes.iter().all(|(_, address)| address.starts_with(range)),
        "not in {range}*: {probes:?}"
    );
    Ok(())
}

fn check_lost_image_returns(lab: &Scenario) -> Result<()> {
    lab.stage("apply imports and pins an image that has been collected");
    let image = pods::busybox_image(lab);
    NODE.sh(&format!("ctr -n k8s.io images remove {image}"))?;
    lab.kubewright(&["apply", "--yes"])?;
    NODE.sh(&format!("ctr -n k8s.io images list name=={image} | grep pinned=pinned")).map(drop)
}

/// Flannel's images cannot be had in the lab, so this is as far as it is tested.
fn check_flannel_is_valid(lab: &Scenario) -> Result<()> {
    lab.stage("the API server accepts the Flannel manifest");
    let mut file = lab.cluster_file();
    file.rest.push("network: { cni: flannel }".into());
    lab.write("flannel.yaml", &file.to_string())?;
    let loaded = kubewright_config::load(&paths::work().join("flannel.yaml"))
        .map_err(|problems| anyhow!("{problems:?}"))?;
    let manifest = kubewright_steps::flannel_manifest(&loaded.cluster)
        .map_err(|error| anyhow!("{error:?}"))?;
    // A dry run creates no namespace for the other objects to go in.
    kubectl(lab, "create namespace kube-flannel")?;
    let accepted =
        kubectl_with_input(lab, "apply --dry-run=server --validate=strict -f -", &manifest)?;
    ensure!(accepted.contains("daemonset.apps/"), "the manifest has no DaemonSet:\n{accepted}");
    Ok(())
}
