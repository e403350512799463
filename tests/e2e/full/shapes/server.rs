//! Servers set up as Ubuntu's are, whose firewall and network are reloaded under a running cluster.

use std::time::Instant;

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node,
    harness::{Scenario, Snapshot},
    wait_until,
};

use crate::{
    APPLY, build, check_plan_is_empty, check_untouched, cluster, firewall, kubectl::PATIENCE, pods,
    scenario, servers, vip,
};

#[test]
#[ignore = "needs the lab"]
fn growth_and_reloads() -> Result<()> {
    scenario(servers(), |lab| {
        build(lab)?;
        vip::fetch_kubeconfig(lab)?;
        a_new_worker_joins(lab)?;
        reloads_disturb_nothing(lab)?;
        networking_can_be_restarted(lab)
    })
}

fn a_new_worker_joins(lab: &Scenario) -> Result<()> {
    lab.stage("`node add` joins a worker, and nothing restarts on the other nodes");
    let before = Snapshot::take(&lab.nodes())?;
    lab.add(Node::Worker(2))?;
    lab.save(&lab.cluster_file())?;
    lab.kubewright(&[&["node", "add", "worker2"], &APPLY[1..]].concat())?;
    // The others learn its name and its route.
    check_untouched(&before, |change| change.item.starts_with("file "))?;
    check_plan_is_empty(lab)?;
    cluster::check_built(lab)
}

fn reloads_disturb_nothing(lab: &Scenario) -> Result<()> {
    let holder = vip::holder(lab)?;
    for command in ["ufw reload", "netplan apply"] {
        lab.stage(&format!("the VIP and pod traffic survive `{command}` on {holder} and worker1"));
        let started = Instant::now();
        [holder, Node::Worker(1)].iter().try_for_each(|node| node.sh(command).map(drop))?;
        let outage = vip::time_until_writable(lab, started)?;
        eprintln!("         writes worked {:.1} s after it began", outage.as_secs_f32());
        ensure!(vip::holder(lab)? == holder, "the VIP has moved");
        pods::wait_until_connected(lab)?;
    }
    for node in lab.nodes() {
        node.sh("ufw status | grep -x 'Status: active'")?;
    }
    firewall::check_only_clients_ports_are_open(lab, &[holder, Node::Worker(1)])
}

fn networking_can_be_restarted(lab: &Scenario) -> Result<()> {
    let holder = vip::holder(lab)?;
    lab.stage(&format!(
        "the VIP and pod routes return after networking restarts on {holder} and worker1"
    ));
    lab.restart_network(holder)?;
    lab.restart_network(Node::Worker(1))?;
    wait_until("a write through the VIP succeeds", PATIENCE, || vip::write(lab, 3.0))?;
    cluster::wait_until_healthy(lab)?;
    check_plan_is_empty(lab)
}
