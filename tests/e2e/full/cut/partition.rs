//! A control plane that clients still reach, and the other nodes do not.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kubewright_lab::{Node, Options, harness::Scenario, wait_until};

use super::{check_sole_cause, findings};
use crate::{kubectl::PATIENCE, on_built_cluster, vip};

const TO_RESUME: Duration = Duration::from_secs(20);
/// Longer than a client keeps an ARP entry.
const WATCH: Duration = Duration::from_secs(60);

#[test]
#[ignore = "needs the lab"]
fn a_standby_and_then_the_holder_give_way() -> Result<()> {
    on_built_cluster(Options::default(), |lab| {
        vip::fetch_kubeconfig(lab)?;
        let holder = vip::holder(lab)?;
        let standby =
            lab.masters().into_iter().find(|node| *node != holder).context("no standby")?;
        cut_off(lab, standby)?;
        let holder = vip::holder(lab)?;
        cut_off(lab, holder)?;
        vip::move_to(lab, holder)
    })
}

fn cut_off(lab: &Scenario, node: Node) -> Result<()> {
    lab.stage(&format!("{node} is cut off; writes resume within 20 s, and stay up"));
    lab.cut_off(node, true)?;
    let (started, mut last_failure) = (Instant::now(), Duration::ZERO);
    while started.elapsed() < WATCH {
        if vip::write(lab, 2.0).is_err() {
            last_failure = started.elapsed();
        }
        std::thread::sleep(Duration::from_millis(300));
    }
    eprintln!("         the last write failed after {last_failure:.1?}");
    ensure!(last_failure < TO_RESUME && vip::holder(lab)? != node);

    lab.stage("the doctor names that node, and nothing else");
    let findings = findings(lab)?;
    check_sole_cause(&findings, "node-cut-off")?;
    ensure!(findings[0]["node"] == node.to_string());

    lab.stage("the cluster heals by itself");
    lab.cut_off(node, false)?;
    wait_until("status is content", PATIENCE, || lab.kubewright(&["status"]))?;
    vip::write(lab, 10.0)
}
