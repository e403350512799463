//! Nodes whose cluster network is not the one that SSH uses, and settings full of shell syntax.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kubewright_lab::{ADMIN, Node, Options, UNPRIVILEGED, harness::Scenario, paths};
use serde_json::Value;

use crate::{
    APPLY, check_plan_is_empty,
    kubectl::{is_ready, kubectl, list},
    pods, scenario,
};

const MASTER: Node = Node::Master(1);
const WORKER: Node = Node::Worker(1);
const VIP: &str = "198.51.100.58";
/// Were a shell to read this anywhere, it would leave a file behind.
const AWKWARD: &str = r#"it's "$(touch pwned)" `touch pwned`"#;

fn cluster_file(ssh: &str) -> String {
    let bundle = Value::from(AWKWARD);
    format!(
        r#"apiVersion: kubewright/v1
kind: Cluster
name: lab
kubernetes: {{ version: v1.33.4 }}
ssh: {ssh}
nodes:
  - {{ name: master1, address: 192.0.2.11, role: control-plane, interface: eth1 }}
  - name: worker1
    address: 192.0.2.21
    role: worker
    clusterAddress: 198.51.100.21
    labels: {{ example.com/rack: b-2 }}
    taints: ["spot=yes:PreferNoSchedule"]
vip: {{ address: {VIP} }}
bundle: {bundle}
"#
    )
}

#[test]
#[ignore = "needs the lab"]
fn two_interfaces_and_shell_syntax_in_the_settings() -> Result<()> {
    scenario(Options { masters: 1, ..Options::default() }, |lab| {
        for node in lab.nodes() {
            let host = node.address().octets()[3];
            node.sh(&format!(
                "ip link add eth1 link eth0 type macvlan mode bridge
                 ip address add 198.51.100.{host}/24 dev eth1; ip link set eth1 up"
            ))?;
            node.write("/run/password", &format!("{}:{AWKWARD}\n", ADMIN.name))?;
            node.sh("chpasswd </run/password")?;
        }
        std::os::unix::fs::symlink("assets/offline", paths::work().join(AWKWARD))?;
        check_refusals(lab)?;

        lab.stage("apply builds the cluster, with the password from a file");
        lab.write("password", &format!("{AWKWARD}\n"))?;
        lab.write("cluster.yaml", &cluster_file("{ user: admin, password: { file: password } }"))?;
        lab.kubewright(APPLY)?;
        check_addresses(lab)?;
        pods::wait_until_connected(lab)?;
        for node in lab.nodes() {
            let found = node.sh(
                "find /pwned /root /home /run /var/lib/kubewright -name pwned 2>/dev/null || true",
            )?;
            ensure!(found.is_empty(), "a shell on {node} read the text: {found}");
        }
        // The VIP is on eth1 by now, and must not be taken for the node's address.
        check_plan_is_empty(lab)?;
        check_changed_host_key(lab)
    })
}

fn check_addresses(lab: &Scenario) -> Result<()> {
    lab.stage("the cluster and its VIP are on the second interface");
    for (node, expected) in list(lab, "nodes")?.iter().zip(["198.51.100.11", "198.51.100.21"]) {
        let address = &node["status"]["addresses"][0]["address"];
        ensure!(
            is_ready(node) && address == expected,
            "{address} is not {expected}, or is not Ready"
        );
    }
    ensure!(MASTER.sh("ip -o address show dev eth1")?.contains(VIP), "eth1 does not have the VIP");
    let query = "get nodes -l example.com/rack=b-2 -o 'jsonpath={.items[*].spec.taints[*].key}'";
    ensure!(kubectl(lab, query)? == "spot", "worker1 lacks its label or its taint");
    Ok(())
}

/// The doctor ends soon, with this status, and its first finding is this one.
fn check_refused(lab: &Scenario, status: i32, id: &str) -> Result<()> {
    lab.stage(&format!("a failed login is named: {id}"));
    let started = Instant::now();
    let output = lab.try_kubewright(&["doctor", "--json", "--yes", "--accept-new-host-keys"])?;
    ensure!(started.elapsed() < Duration::from_secs(10), "it took {:?}", started.elapsed());
    let report: Value = serde_json::from_str(&output.stdout)?;
    ensure!(
        output.code == Some(status) && report["findings"][0]["id"] == id,
        "it ended with {output}"
    );
    Ok(())
}

fn check_refusals(lab: &Scenario) -> Result<()> {
    lab.write("password", "not the password\n")?;
    lab.write("cluster.yaml", &cluster_file("{ user: admin, password: { file: password } }"))?;
    check_refused(lab, 4, "ssh-auth-failed")?;
    let (user, variable) = (UNPRIVILEGED.name, UNPRIVILEGED.variable);
    let no_sudo = format!("{{ user: {user}, password: {{ env: {variable} }}, become: sudo }}");
    lab.write("cluster.yaml", &cluster_file(&no_sudo))?;
    check_refused(lab, 3, "sudo-not-allowed")
}

fn check_changed_host_key(lab: &Scenario) -> Result<()> {
    WORKER.sh("rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh")?;
    check_refused(lab, 3, "ssh-host-key-changed")?;
    lab.stage("only naming the finding trusts the new key");
    let bare = lab.try_kubewright(&["doctor", "--fix", "--yes", "--accept-new-host-keys"])?;
    ensure!(bare.code == Some(3), "a bare --fix ended with {bare}");
    lab.kubewright(&["doctor", "--fix=ssh-host-key-changed@worker1"]).map(drop)
}
