//! The VIP, seen from the nodes and used from the jump host.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kubewright_lab::harness::Scenario;
use kubewright_lab::{Lab, Node, Run, VIP, wait_until};

const KUBECONFIG: &str = "printed.kubeconfig";

pub fn holder(lab: &Lab) -> Result<Node> {
    let mut holders = Vec::new();
    for node in lab.nodes().into_iter().filter(|node| node.is_running()) {
        if !node.sh(&format!("ip -o address show to {VIP}"))?.is_empty() {
            holders.push(node);
        }
    }
    match holders[..] {
        [node] => Ok(node),
        _ => bail!("the VIP is held by {holders:?}"),
    }
}

/// Proves that `node` can serve the VIP, by taking the other balancers away for a while.
pub fn move_to(lab: &Scenario, node: Node) -> Result<()> {
    lab.stage(&format!("{node} takes the VIP when no other can"));
    let others = || lab.masters().into_iter().filter(|other| *other != node);
    others().try_for_each(|other| other.sh("systemctl stop haproxy").map(drop))?;
    wait_until("it serves the VIP", Duration::from_secs(60), || {
        ensure!(holder(lab)? == node, "another holds it");
        write(lab, 3.0)
    })?;
    others().try_for_each(|other| other.sh("systemctl start haproxy").map(drop))
}

/// Saves what `kubeconfig` prints, for [`write`] to use.
pub fn fetch_kubeconfig(lab: &Scenario) -> Result<()> {
    lab.write(KUBECONFIG, &lab.kubewright(&["kubeconfig"])?)?;
    let server = lab
        .jump_kubectl(KUBECONFIG, 30.0)?
        .args(["config", "view", "--minify", "-o", "jsonpath={.clusters[0].cluster.server}"])
        .checked()?;
    ensure!(server == format!("https://{VIP}:16443"), "the kubeconfig points at {server}");
    lab.write(
        "write.json",
        r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "write-"}}"#,
    )
}

/// One authenticated write through the VIP, on a new connection.
pub fn write(lab: &Scenario, seconds: f32) -> Result<()> {
    let request = ["create", "--raw", "/api/v1/namespaces/default/configmaps", "-f", "write.json"];
    lab.jump_kubectl(KUBECONFIG, seconds)?.args(request).checked().map(drop)
}

/// How long after `since` writes work again. One success may be luck in the balancing, so it takes a row of them,
/// and the first of that row counts.
pub fn time_until_writable(lab: &Scenario, since: Instant) -> Result<Duration> {
    const ROW: usize = 5;
    let mut successes = Vec::new();
    while successes.len() < ROW {
        match write(lab, 1.5) {
            Ok(()) => successes.push(since.elapsed()),
            Err(error) if since.elapsed() > Duration::from_secs(90) => {
                return Err(error).context("writes through the VIP still fail after 90 s");
            }
            Err(_) => {
                successes.clear();
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }
    Ok(successes[0])
}
