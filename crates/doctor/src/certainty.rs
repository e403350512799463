//! The causes that an init or join cannot outwait.

use kubewright_model::{Finding, TaskId, ids::finding::VIP_NOT_HELD};

use crate::catalog::causes;

/// Of the findings about a task that is still running, the first that it cannot get past.
pub fn certain_failure<'a>(findings: &'a [Finding], task: &TaskId) -> Option<&'a Finding> {
    // On a starved node keepalived lets the VIP go for a while, so that needs a cause of its own.
    let lost_vip = findings.iter().find(|finding| finding.id == VIP_NOT_HELD);
    let behind_it = lost_vip.and_then(|finding| finding.caused_by.as_ref());
    findings.iter().filter(|finding| finding.blocks()).find(|finding| {
        let is_here = finding.node.as_ref() == Some(&task.node);
        Some(&finding.id) == behind_it || (is_here && causes().get(finding.id).stops_kubeadm)
    })
}
