//! The presets, with upstream's own charts and images.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kubewright_addons::{Inputs, Secrets};
use kubewright_lab::{Node, Options, Run, harness::Scenario, paths, wait_until};
use kubewright_model::{Addon, AddonSource};

use super::{all_of, fetch_helm, save, upstream};
use crate::{
    APPLY, build, check_plan_is_empty, expect,
    kubectl::{PATIENCE, kubectl, kubectl_with_input},
    pods, scenario,
};

/// Each cluster file, and the words that the cluster must then hold. Helm passes over a value that a chart lacks.
const VALIDATED: [(&str, &[&str]); 8] = [
    ("addons: [local-path]", &["is-default-class: \"true\"", "busybox:1.37.0"]),
    (
        "addons: [{ preset: nfs, server: 192.0.2.1, share: /srv/k8s }]",
        &["share: /srv/k8s", "nfsvers=4.1"],
    ),
    ("addons: [network-policy]", &["--nfqueue-id"]),
    (
        "addons: [{ preset: metallb, pool: 192.0.2.200-192.0.2.209 }]",
        &["--ignore-exclude-lb", "192.0.2.200-192.0.2.209"],
    ),
    ("addons: [envoy-gateway]", &["envoy:distroless-v1.39.0", "\"kind\":\"GatewayClass\""]),
    (
        "network: { cni: calico, podSubnet: 10.250.0.0/16 }",
        &["cidr: 10.250.0.0/16", "NodeInternalIP"],
    ),
    (
        "network: { cni: cilium }",
        &["ipam: \"kubernetes\"", "tunnel-protocol: \"vxlan\"", "replicas: 1"],
    ),
    // Last, since an API that nothing serves makes every client complain.
    ("addons: [metrics-server]", &["metrics-server:v0.8.1"]),
];

#[test]
#[ignore = "needs the lab"]
fn a_pod_network_from_a_chart_and_what_the_presets_render() -> Result<()> {
    scenario(Options { masters: 1, workers: 0, ..Options::default() }, |lab| {
        lab.write("net/Chart.yaml", "{ apiVersion: v2, name: stand-in, version: 1.0.0 }")?;
        lab.write("net/templates/agent.yaml", include_str!("stand-in.yaml"))?;
        save(lab, "network: { cni: cilium }\naddons: [{ preset: cilium, chart: net }]")?;
        lab.stage("a request brings Helm, and the images of a chart that could not be rendered without it");
        fetch_helm(lab)?;
        build(lab)?;
        ensure!(
            kubectl(lab, "-n kube-system get daemonset stand-in -o jsonpath={..env[0].value}")?
                == "kubernetes"
        );
        check_plan_is_empty(lab)?;

        let mut errors = Vec::new();
        for (lines, words) in VALIDATED {
            lab.stage(&format!("the API server validates {lines}"));
            errors.extend(
                validate(lab, lines, words).err().map(|error| format!("{lines}: {error:#}")),
            );
        }
        ensure!(errors.is_empty(), "{}", errors.join("\n"));
        Ok(())
    })
}

/// Installs without waiting, since no pod has its image, and then has the server check every field.
fn validate(lab: &Scenario, lines: &str, words: &[&str]) -> Result<()> {
    save(lab, lines)?;
    let loaded = kubewright_config::load(&paths::work().join("cluster.yaml"));
    let cluster = loaded.ok().context("the cluster file is refused")?.cluster;
    let mut all = String::new();
    for addon in &cluster.addons {
        let manifest = match &addon.source {
            AddonSource::RemoteChart(chart) => {
                let Some(archive) =
                    upstream::file(&format!("{}-{}.tgz", chart.name, chart.version))
                else {
                    return Ok(());
                };
                install(lab, addon, archive)?
            }
            _ => Inputs::read(addon, Secrets::Real)
                .ok()
                .and_then(|it| it.manifest)
                .context("no manifest")?,
        };
        // No pod is there to answer these.
        kubectl(lab, "delete validatingwebhookconfigurations,mutatingwebhookconfigurations --all")?;
        lab.write("rendered.yaml", &manifest)?;
        let check = "kubectl apply --server-side --force-conflicts --dry-run=server --validate=strict -f rendered.yaml";
        let accepted = on_jump(lab, addon, check)?;
        eprintln!("         {}: {} objects are valid", addon.name, accepted.lines().count());
        all += &manifest;
    }
    let lacking = Vec::from_iter(words.iter().filter(|word| !all.contains(*word)));
    ensure!(lacking.is_empty(), "what was rendered lacks {lacking:?}");
    Ok(())
}

fn on_jump(lab: &Scenario, addon: &Addon, script: &str) -> Result<String> {
    let start = "export KUBECONFIG=.kubewright/lab.kubeconfig PATH=$PWD/.kubewright/bin/lab";
    let mut shell = lab.jump("sh");
    shell.env("NAME", &addon.name).env("HELM_NAMESPACE", addon.namespace());
    shell.args(["-ec", &format!("{start}; kubectl config set-context --current --namespace $HELM_NAMESPACE >&2; {script}")]).checked()
}

/// Gives the release's objects and hooks.
fn install(lab: &Scenario, addon: &Addon, archive: PathBuf) -> Result<String> {
    lab.write("values.json", &addon.preset_values.to_string())?;
    std::fs::copy(archive, paths::work().join("chart.tgz"))?;
    let install =
        "helm upgrade --install --create-namespace --no-hooks $NAME chart.tgz -f values.json >&2";
    on_jump(lab, addon, &format!("{install}; helm get manifest $NAME; helm get hooks $NAME"))
}

#[test]
#[ignore = "needs the lab"]
fn upstreams_programs_do_their_work() -> Result<()> {
    let (entries, mut images): (Vec<_>, Vec<_>) =
        ["local-path", "network-policy", "metrics-server"]
            .into_iter()
            .filter_map(upstream::preset)
            .unzip();
    let flannel = upstream::file("flannel.tar");
    let cni = if flannel.is_some() { "flannel" } else { "routed" };
    images.extend(flannel);
    if images.is_empty() {
        return Ok(());
    }
    scenario(Options { masters: 1, workers: 1, images, ..Options::default() }, |lab| {
        // Where the kernel lacks nft_queue, the enforcer's image must be built to use the target NFQUEUE.
        let waiver = "ignore: [addon-unusable]";
        let addons = String::from_iter(entries.iter().map(|keys| format!("  - {{ {keys} }}\n")));
        save(lab, &format!("network: {{ cni: {cni} }}\naddons:\n{addons}{waiver}"))?;
        if cni == "flannel" {
            split_into_two_subnets(lab)?;
        }
        fetch_helm(lab)?;
        lab.stage("apply builds the cluster, and pods reach each other");
        lab.kubewright(APPLY)?;
        pods::wait_until_connected(lab)?;
        check_plan_is_empty(lab)?;
        all_of(lab, &[bind_a_claim, enforce_a_policy, measure_the_nodes, break_flannel])
    })
}

/// Moves the cluster to a second interface, on which the nodes meet only through the jump host.
fn split_into_two_subnets(lab: &Scenario) -> Result<()> {
    let (first, second) = ("198.51.100", "203.0.113");
    let route = format!(
        "ip address add {first}.1/24 dev br0; ip address add {second}.1/24 dev br0
         cd /proc/sys/net/ipv4; echo 1 >ip_forward
         echo 0 | tee conf/all/send_redirects conf/br0/send_redirects"
    );
    lab.jump("sh").args(["-ec", &route]).checked()?;
    for (node, own, other) in [(Node::Master(1), first, second), (Node::Worker(1), second, first)] {
        node.sh(&format!(
            "ip link add eth1 link eth0 type macvlan mode bridge
             ip address add {own}.10/24 dev eth1; ip link set eth1 up
             ip route add {other}.0/24 via {own}.1"
        ))?;
    }
    let file = std::fs::read_to_string(paths::work().join("cluster.yaml"))?;
    lab.write("cluster.yaml", &file.replace(", role:", ", interface: eth1, role:"))
}

fn bind_a_claim(lab: &Scenario) -> Result<()> {
    let Some(_) = upstream::preset("local-path") else { return Ok(()) };
    lab.stage("a claim that names no class is bound, written to and cleared away");
    let app = include_str!("claim.yaml");
    kubectl_with_input(lab, "apply -f -", app)?;
    let read = "cat /opt/local-path-provisioner/*/note";
    wait_until("the pod has written", PATIENCE, || Node::Worker(1).sh(read))?;
    kubectl_with_input(lab, "delete --wait=false -f -", app)?;
    wait_until("the folder has gone", PATIENCE, || Node::Worker(1).sh(&format!("! {read}")))
        .map(drop)
}

fn enforce_a_policy(lab: &Scenario) -> Result<()> {
    let Some(_) = upstream::preset("network-policy") else { return Ok(()) };
    lab.stage("a deny-all policy cuts pods off, across nodes and on one node");
    kubectl(lab, "run neighbour --image lab.invalid/busybox:1 -- sleep 999")?;
    kubectl(lab, "wait --for condition=Ready pod/neighbour")?;
    let reaches = |address: &str| {
        kubectl(lab, &format!("exec neighbour -- /bin/busybox timeout 2 /bin/busybox wget -qO- http://{address}:8080/hostname")).is_ok()
    };
    let probes = pods::probe_addresses(lab)?;
    let expect_all = |is_open: bool| {
        wait_until("the policy is as it was applied", PATIENCE, || {
            let seen = Vec::from_iter(probes.iter().map(|(_, address)| reaches(address)));
            ensure!(seen == [is_open; 2], "{probes:?} are reached: {seen:?}");
            Ok(())
        })
    };
    expect_all(true)?;
    kubectl_with_input(lab, "apply -f -", include_str!("deny-all.yaml"))?;
    expect_all(false)?;
    ensure!(!lab.kubewright(&["status"])?.contains("network-policy-not-enforced"));
    expect(lab, APPLY, 0, "was already as the file describes")?;
    kubectl(lab, "delete networkpolicy deny-all")?;
    expect_all(true)
}

fn measure_the_nodes(lab: &Scenario) -> Result<()> {
    let Some(_) = upstream::preset("metrics-server") else { return Ok(()) };
    lab.stage("kubectl top knows both nodes");
    wait_until("there are metrics", PATIENCE, || {
        let table = kubectl(lab, "top nodes --no-headers")?;
        ensure!(table.lines().count() == 2 && !table.contains("unknown"), "{table}");
        Ok(())
    })
}

fn break_flannel(lab: &Scenario) -> Result<()> {
    let Some(_) = upstream::file("flannel.tar") else { return Ok(()) };
    lab.stage("status and the doctor are content with Flannel, until it cannot start");
    lab.kubewright(&["status"])?;
    lab.kubewright(&["doctor"])?;
    let flag = r#"[{"op":"add","path":"/spec/template/spec/containers/0/command/-","value":"--misspelt"}]"#;
    kubectl(
        lab,
        &format!("-n kube-flannel patch daemonset kube-flannel-ds --type=json -p '{flag}'"),
    )?;
    wait_until("the doctor names it", PATIENCE / 3, || {
        expect(lab, &["doctor"], 3, "kube-flannel-ds-")
    })
}
