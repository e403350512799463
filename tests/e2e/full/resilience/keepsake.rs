//! What must survive once init has completed: the cluster's CA, and an object in it.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, ensure};
use kubewright_lab::{Lab, harness::Witness, wait_until};

use super::{FIRST, LIMIT};
use crate::kubectl::{PATIENCE, kubectl};

const READ_CA: &str = "sha256sum /etc/kubernetes/pki/ca.crt";
const READ_ID: &str = "get configmap keepsake -o jsonpath={.metadata.uid}";

/// Runs `build`, plants an object the moment that init completes, and looks for it and the CA afterwards.
pub fn kept_through(
    lab: &Lab,
    witness: &Witness,
    build: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let is_over = AtomicBool::new(false);
    let has_completed =
        || witness.path(FIRST, kubewright_node::COMPLETED).is_some_and(|marker| marker.exists());
    let plant = || {
        witness.catch("init", 2 * LIMIT, || has_completed() || is_over.load(Ordering::Relaxed))?;
        ensure!(!is_over.load(Ordering::Relaxed), "the build was over before init was");
        let ca = FIRST.sh(READ_CA)?;
        let id = wait_until("the object is planted", PATIENCE, || {
            // An API that is busy with a join may make it and still report a failure.
            kubectl(lab, "create configmap keepsake -o jsonpath={.metadata.uid}")
                .or_else(|_| kubectl(lab, READ_ID))
        })?;
        Ok((ca, id))
    };
    let (ca, id) = std::thread::scope(|scope| {
        let planting = scope.spawn(plant);
        let built = build();
        is_over.store(true, Ordering::Relaxed);
        built.and(planting.join().unwrap_or_else(|_| Err(anyhow!("the planting panicked"))))
    })?;
    for node in lab.nodes() {
        ensure!(node.sh(READ_CA)? == ca, "{node} has another CA than init made");
    }
    ensure!(kubectl(lab, READ_ID)? == id, "the planted object was replaced");
    Ok(())
}
