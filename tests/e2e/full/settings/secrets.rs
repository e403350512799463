//! The protections, as the nodes show them.

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node::{self, Master, Worker},
    harness::Scenario,
    wait_until,
};

use super::check_flag;
use crate::kubectl::{PATIENCE, kubectl, list};

const TEXT: &str = "the-text-of-a-secret";
const ENCODED: &str = "dGhlLXRleHQtb2YtYS1zZWNyZXQ=";
const KEYS: &str = "/etc/kubernetes/pki/encryption.yaml";
const AUDIT_LOG: &str = "/var/log/kubernetes/audit/audit.log";
/// Without the write-ahead log, which keeps what was written before encryption until it wraps.
pub const DATABASE: &str = "/var/lib/etcd/member/snap";

pub fn create(lab: &Scenario) -> Result<()> {
    kubectl(lab, &format!("create secret generic precious --from-literal=key={TEXT}"))?;
    wait_until("etcd has written it down", PATIENCE, || {
        Master(1).sh(&format!("grep -rqa default/precious {DATABASE}"))
    })
    .map(drop)
}

pub fn is_in(node: Node, path: &str) -> Result<bool> {
    Ok(node.try_sh(&format!("grep -rqa -e {TEXT} -e {ENCODED} {path}"))?.code != Some(1))
}

pub fn check_is_readable(node: Node) -> Result<()> {
    let found = node.sh(&format!(
        "kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://{}:6443 get secret precious -o jsonpath='{{.data.key}}'",
        node.address()
    ))?;
    ensure!(found == ENCODED, "{node} reads {found}");
    Ok(())
}

/// The Secret's text must be nowhere in `etcd_files`.
pub fn check_protections(lab: &Scenario, etcd_files: &str) -> Result<()> {
    lab.stage(
        "the Secret's text is in no file, profiling is off, and the CA has signed the kubelets",
    );
    for node in lab.masters() {
        check_is_readable(node)?;
        node.sh(&format!("grep -q secrets/precious {AUDIT_LOG}; [ $(stat -c %a {KEYS}) = 600 ]"))?;
        for path in [etcd_files, AUDIT_LOG] {
            ensure!(!is_in(node, path)?, "the text is in {path} on {node}");
        }
        for program in ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
            check_flag(node, program, "--profiling=false", true)?;
        }
    }
    lab.nodes().into_iter().try_for_each(check_is_signed)?;
    let key = Master(1).sh(&format!("sed -n 's/.* secret: //p' {KEYS}"))?;
    ensure!(key.len() > 40, "the key is {key:?}");
    let mut grep = lab.jump("grep");
    let found = grep
        .args(["-rlF", "--exclude-dir=assets", "-e", key.trim_matches('"'), "."])
        .arg(lab.logs())
        .output()?;
    ensure!(found.stdout.is_empty(), "the key is in {}", String::from_utf8_lossy(&found.stdout));
    Ok(())
}

fn check_is_signed(node: Node) -> Result<()> {
    let address = node.address();
    let connect = format!(
        "openssl s_client -connect {address}:10250 -CAfile /etc/kubernetes/pki/ca.crt -verify_ip {address}"
    );
    Master(1).sh(&format!("{connect} </dev/null 2>&1 | grep 'Verify return code: 0'")).map(drop)
}

pub fn rotate(lab: &Scenario) -> Result<()> {
    lab.stage("the key is rotated");
    lab.kubewright(&["secrets", "rotate-key", "--yes"])?;
    for node in lab.masters() {
        check_is_readable(node)?;
        node.sh(&format!("grep -q key2 {KEYS} && ! grep -e key1 -e identity {KEYS}"))?;
        node.sh(&format!(
            "grep -rqa secretbox:v1:key2 {DATABASE} && ! grep -rla secretbox:v1:key1 {DATABASE}"
        ))?;
    }
    Ok(())
}

pub fn only_a_nodes_own_names_are_approved(lab: &Scenario) -> Result<()> {
    lab.stage(
        "a kubelet that has lost its certificate gets another, and none for the API server's name",
    );
    let worker = Worker(1);
    let request = Master(1).sh(&format!(
        "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null \
         -subj /O=system:nodes/CN=system:node:worker1 \
         -addext subjectAltName=DNS:worker1,DNS:kubernetes.default,IP:{} 2>/dev/null | base64 -w 0",
        worker.address()
    ))?;
    let spec = format!(
        "{{ request: {request}, signerName: kubernetes.io/kubelet-serving, usages: [digital signature, server auth] }}"
    );
    let head = "apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest";
    worker.sh(&format!(
        "echo '{{ {head}, metadata: {{ name: csr-greedy }}, spec: {spec} }}' | sed '1i ---' |
             kubectl --kubeconfig /etc/kubernetes/kubelet.conf create --validate=false -f -
         rm /var/lib/kubelet/pki/kubelet-server-*; systemctl restart kubelet"
    ))?;
    wait_until("the timer has approved the kubelet's own", PATIENCE, || check_is_signed(worker))?;
    let requests = list(lab, "csr")?;
    let greedy = requests.iter().find(|it| it["metadata"]["name"] == "csr-greedy");
    ensure!(greedy.is_some_and(|it| it["status"]["conditions"].is_null()), "{greedy:?}");
    Ok(())
}
