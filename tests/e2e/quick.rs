//! One cluster of three control planes and a worker, on servers with ufw on. It is built once and then put through its life.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use kubewright_lab::{
    Node,
    faults::Drill,
    harness::{Difference, Scenario, Snapshot},
};

use crate::{
    check_plan_is_empty, check_untouched, cluster, expect, firewall, planned_changes, scenario,
    servers, vip, wizard,
};

const HAPROXY_CONFIG: &str = "/etc/haproxy/haproxy.cfg";

#[test]
#[ignore = "needs the lab"]
fn the_life_of_a_cluster() -> Result<()> {
    scenario(servers(), |lab| {
        wizard::use_every_screen(lab)?;
        // The same cluster, with a password that runs without a terminal can use.
        lab.save(&lab.cluster_file())?;
        Node::Worker(1)
            .sh("ctr version | grep -c 'Version: *v\\?2\\.' | grep -x 2 && docker info")?;
        status_and_kubeconfig(lab)?;
        a_report_is_written(lab)?;
        second_apply_changes_nothing(lab)?;
        apply_repairs_only_what_is_broken(lab)?;
        the_doctor_mends_a_fault(lab)?;
        the_vip_survives_its_holder(lab)?;
        firewall::check_only_clients_ports_are_open(lab, &[vip::holder(lab)?, Node::Worker(1)])
    })
}

fn status_and_kubeconfig(lab: &Scenario) -> Result<()> {
    lab.stage("status is content and lists every node");
    let status = lab.kubewright(&["status"])?;
    for node in lab.nodes() {
        ensure!(status.contains(&node.to_string()), "status leaves out {node}:\n{status}");
    }
    lab.stage("the printed kubeconfig writes through the VIP");
    vip::fetch_kubeconfig(lab)?;
    vip::write(lab, 30.0)
}

fn a_report_is_written(lab: &Scenario) -> Result<()> {
    lab.stage("the report passes the cluster, and names every node and the firewall");
    let name = lab.kubewright(&["report"])?;
    let page = std::fs::read_to_string(kubewright_lab::paths::work().join(name.trim()))?;
    let nodes = lab.nodes().into_iter().map(|node| node.address().to_string());
    for words in nodes.chain(["✓ Passed", "is active (ufw)"].map(str::to_owned)) {
        ensure!(page.contains(&words), "{name} lacks {words}");
    }
    Ok(())
}

fn second_apply_changes_nothing(lab: &Scenario) -> Result<()> {
    let before = Snapshot::take(&lab.nodes())?;
    check_plan_is_empty(lab)?;
    lab.stage("a second apply changes and restarts nothing");
    expect(lab, &["apply", "--yes"], 0, "already as the file describes")?;
    let file = std::fs::read_to_string(kubewright_lab::paths::work().join("cluster.yaml"))?;
    lab.write("ipvs.yaml", &format!("{file}\nnetwork: {{ proxyMode: ipvs }}\n"))?;
    let said = lab.try_kubewright(&["plan", "-f", "ipvs.yaml"])?.to_string();
    ensure!(said.contains("+mode: ipvs") && said.contains("restart kube-proxy"), "{said}");
    check_untouched(&before, |_| false)
}

fn apply_repairs_only_what_is_broken(lab: &Scenario) -> Result<()> {
    lab.stage("plan names an altered haproxy.cfg and a stopped keepalived");
    let holder = vip::holder(lab)?;
    let others: Vec<_> = lab.masters().into_iter().filter(|node| *node != holder).collect();
    let [altered, stopped] = others[..] else { bail!("expected two other control planes") };
    let read_config = || altered.sh(&format!("cat {HAPROXY_CONFIG}"));
    let original = read_config()?;
    altered.sh(&format!("sed -i '/{}:/d' {HAPROXY_CONFIG}", holder.address()))?;
    ensure!(read_config()? != original, "{HAPROXY_CONFIG} has no line for {holder}:\n{original}");
    stopped.sh("systemctl stop keepalived")?;
    let before = Snapshot::take(&lab.nodes())?;

    let plan = planned_changes(lab)?;
    let certain = plan.iter().filter(|change| change["certain"] != false);
    let planned: BTreeSet<_> =
        certain.filter_map(|change| change["node"].as_str()?.parse().ok()).collect();
    ensure!(
        planned == BTreeSet::from([altered, stopped]),
        "{altered} and {stopped} need repair, but the plan is {plan:#?}"
    );

    lab.stage("apply keeps the edit until it is told otherwise, and then repairs exactly those");
    expect(lab, &["apply", "--yes"], 3, "[file-edited]")?;
    check_untouched(&before, |_| false)?;
    lab.kubewright(&["apply", "--yes", "--overwrite-edits"])?;
    ensure!(read_config()? == original, "{HAPROXY_CONFIG} on {altered} was not restored");
    stopped.sh("systemctl is-active keepalived")?;
    check_untouched(&before, |Difference { node, item, .. }| {
        let is_record = item.starts_with("file /var/lib/kubewright/");
        let is_haproxy = item == "unit haproxy" || *item == format!("file {HAPROXY_CONFIG}");
        (*node == altered && (is_record || is_haproxy))
            || (*node == stopped && (is_record || item == "unit keepalived"))
    })
}

fn the_doctor_mends_a_fault(lab: &Scenario) -> Result<()> {
    lab.stage("the doctor names and fixes a fault");
    Drill::new(lab, crate::product())?.run(&["haproxy-config-invalid"])
}

fn the_vip_survives_its_holder(lab: &Scenario) -> Result<()> {
    const LIMIT: Duration = Duration::from_secs(10);
    let holder = vip::holder(lab)?;
    lab.stage(&format!("writes through the VIP work again soon after {holder} is killed"));
    let killed = Instant::now();
    lab.kill(holder)?;
    let outage = vip::time_until_writable(lab, killed)?;
    eprintln!("         failover: writes worked again after {:.1} s", outage.as_secs_f32());
    ensure!(outage <= LIMIT, "failover took {outage:.1?}, more than {LIMIT:?}");

    lab.stage(&format!("{holder} is started again and rejoins unaided"));
    lab.start(holder)?;
    cluster::wait_until_healthy(lab)?;
    vip::move_to(lab, holder)
}
