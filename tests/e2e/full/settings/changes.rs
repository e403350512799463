//! Changes are made true, and last.

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node::{Master, Worker},
    Options,
    harness::{Scenario, Snapshot},
    wait_until,
};

use super::{Additions, check_flag, save, secrets};
use crate::{
    APPLY, check_plan_is_empty, check_untouched,
    cluster::wait_until_healthy,
    expect,
    full::lifecycle::writer::{LONGEST_GAP, throughout},
    kubectl::{PATIENCE, kubectl},
    scenario,
};

const HOSTS: &str = "/etc/containerd/certs.d/registry.example/hosts.toml";
const MIRROR: &str = "registries: { registry.example: { mirrors: ['http://192.0.2.1:5000'] } }";
const MARKS: &str = ", labels: { tier: web }, taints: ['tier=web:PreferNoSchedule']";
const CHANGED: &[&str] = &[
    "certSANs: [api.example]",
    "patches:",
    "- { kind: ClusterConfiguration, apiServer: { extraArgs: [{ name: event-ttl, value: 2h }] } }",
    "- { kind: KubeletConfiguration, maxPods: 200 }",
];

fn check_changes(lab: &Scenario) -> Result<()> {
    lab.stage("the six changes are on the nodes");
    for node in lab.masters() {
        check_flag(node, "kube-apiserver", "--event-ttl=2h", true)?;
        node.sh("openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null | openssl x509 -noout -text | grep DNS:api.example")?;
    }
    for node in lab.nodes() {
        let live = kubectl(lab, &format!("get --raw /api/v1/nodes/{node}/proxy/configz"))?;
        ensure!(live.contains(r#""maxPods":200"#), "the kubelet on {node} has {live}");
        node.sh(&format!("[ ! -e {HOSTS} ]"))?;
    }
    let marks = kubectl(lab, "get node worker1 -o jsonpath='{.metadata.labels} {.spec.taints}'")?;
    ensure!(!marks.contains("tier"), "worker1 has {marks}");
    Ok(())
}

#[test]
#[ignore = "needs the lab"]
fn six_changes_and_every_protection_under_constant_writes() -> Result<()> {
    scenario(Options::default(), |lab| {
        lab.stage("a cluster with no protections, a label, a taint and a mirror");
        let off = "security: { encryptSecrets: false, audit: false, profiling: true, signKubeletCertificates: false }";
        save(lab, &Additions { worker: MARKS, rest: &[MIRROR, off], ..Additions::default() })?;
        lab.kubewright(APPLY)?;
        Worker(1).sh(&format!("[ -e {HOSTS} ]"))?;
        kubectl(lab, "label node worker1 own=1")?;
        kubectl(lab, "taint node worker1 own=1:PreferNoSchedule")?;
        secrets::create(lab)?;
        ensure!(secrets::is_in(Master(1), secrets::DATABASE)?, "the search for the text is blind");

        lab.stage("a file that says nothing switches nothing on, and status proposes it once");
        save(lab, &Additions { worker: MARKS, rest: &[MIRROR], ..Additions::default() })?;
        expect(lab, &["status"], 0, "encryptSecrets: true")?;
        ensure!(!lab.kubewright(&["status"])?.contains("encryptSecrets"));
        check_plan_is_empty(lab)?;

        let on = "security: { encryptSecrets: true, audit: true, profiling: false, signKubeletCertificates: true }";
        save(lab, &Additions { kubernetes: CHANGED, rest: &[on], ..Additions::default() })?;
        let plan = lab.kubewright(&["plan"])?;
        for words in [
            "- --event-ttl=2h",
            "+maxPods: 200",
            "the other control planes serve",
            "remove the label tier",
        ] {
            ensure!(plan.contains(words), "no {words:?} in {plan}");
        }
        let gap = throughout(lab, || {
            lab.stage("apply makes the changes");
            lab.kubewright(APPLY)?;
            check_changes(lab)?;
            secrets::check_protections(lab, secrets::DATABASE)?;
            lab.stage("a second apply touches nothing");
            let before = Snapshot::take(&lab.nodes())?;
            expect(lab, APPLY, 0, "already as the file describes")?;
            check_untouched(&before, |_| false)?;
            secrets::rotate(lab)
        })?;
        ensure!(gap <= LONGEST_GAP, "writes stopped for {gap:.1?}");
        let marks = kubectl(
            lab,
            "get node worker1 -o jsonpath='{.metadata.labels.own} {.spec.taints[*].key}'",
        )?;
        ensure!(marks == "1 own", "of the admin's own label and taint, worker1 has {marks:?}");
        wait_until_healthy(lab)
    })
}

#[test]
#[ignore = "needs the lab"]
fn a_join_and_an_upgrade_keep_the_changes() -> Result<()> {
    scenario(Options { masters: 1, kubernetes: "1.32.3".into(), ..Options::default() }, |lab| {
        save(lab, &Additions { worker: MARKS, rest: &[MIRROR], ..Additions::default() })?;
        lab.kubewright(APPLY)?;
        secrets::create(lab)?;
        lab.stage("the changes, with another proxy mode, and a new control plane in the same run");
        lab.add(Master(2))?;
        let changed = Additions {
            kubernetes: CHANGED,
            rest: &["network: { proxyMode: nftables }"],
            ..Additions::default()
        };
        save(lab, &changed)?;
        expect(
            lab,
            &["plan", "--accept-new-host-keys"],
            0,
            "restart kube-apiserver; the API pauses",
        )?;
        lab.kubewright(APPLY)?;
        check_changes(lab)?;
        check_plan_is_empty(lab)?;

        lab.stage("an upgrade");
        lab.use_bundle("1.33.4")?;
        save(lab, &Additions { version: Some("1.33.4"), ..changed })?;
        lab.kubewright(&["upgrade", "--yes"])?;
        check_changes(lab)?;
        secrets::check_protections(lab, "/var/lib/etcd")?;
        for node in lab.nodes() {
            let ask = "kubectl --kubeconfig /dev/null --server http://127.0.0.1:10249 get --raw /proxyMode | grep -x nftables";
            wait_until("kube-proxy has its mode", PATIENCE, || node.sh(ask))?;
        }
        check_plan_is_empty(lab)?;

        lab.stage("the changes leave the file, and the nodes");
        save(lab, &Additions { version: Some("1.33.4"), ..Additions::default() })?;
        lab.kubewright(APPLY)?;
        for node in lab.masters() {
            check_flag(node, "kube-apiserver", "--event-ttl=2h", false)?;
            node.sh("! openssl x509 -noout -text -in /etc/kubernetes/pki/apiserver.crt | grep api.example")?;
        }
        let stored =
            kubectl(lab, "-n kube-system get configmaps kubeadm-config kubelet-config -o yaml")?;
        ensure!(
            ["api.example", "event-ttl", "maxPods"].iter().all(|it| !stored.contains(it)),
            "{stored}"
        );
        ensure!(
            kubectl(lab, "get --raw /api/v1/nodes/worker1/proxy/configz")?
                .contains(r#""maxPods":110"#)
        );
        wait_until_healthy(lab)?;

        lab.stage("a control plane that is joined by hand reads the Secrets");
        lab.kubewright(&["reset", "master2", "--yes", "--force-drain"])?;
        Master(2).sh("[ ! -e /etc/kubernetes/pki/encryption.yaml ]")?;
        Master(2).sh(lab.kubewright(&["join-command", "--control-plane"])?.trim())?;
        wait_until("its API server answers", PATIENCE, || secrets::check_is_readable(Master(2)))
    })
}
