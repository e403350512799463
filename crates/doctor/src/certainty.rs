//! The causes that an init or join cannot outwait.

use kubewright_model::{Finding, TaskId};

use crate::causes::*;

const NEVER_PASS: &[&Cause] = &[
    SWAP_ENABLED,
    CGROUP_V1_UNSUPPORTED,
    PORT_IN_USE,
    CONTAINERD_NOT_RUNNING,
    CONTAINERD_CRI_DISABLED,
    CONTAINERD_CRI_CONFIG_INVALID,
    CGROUP_DRIVER_MISMATCH,
    SANDBOX_IMAGE_UNAVAILABLE,
    IMAGES_WRONG_NAMESPACE,
    RESOLV_CONF_MISSING,
    ADVERTISE_ADDRESS_NOT_LOCAL,
    COMPONENT_FLAG_INVALID,
    STALE_KUBELET_PKI,
];

/// Of the findings about a task that is still running, the first that it cannot get past.
pub fn certain_failure<'a>(findings: &'a [Finding], task: &TaskId) -> Option<&'a Finding> {
    // On a starved node keepalived lets the VIP go for a while, so that needs a cause of its own.
    let lost_vip = findings.iter().find(|finding| finding.id == VIP_NOT_HELD.id);
    let behind_it = lost_vip.and_then(|finding| finding.caused_by.as_ref());
    findings.iter().filter(|finding| finding.blocks()).find(|finding| {
        let is_here = finding.node.as_ref() == Some(&task.node);
        Some(&finding.id) == behind_it
            || (is_here && NEVER_PASS.iter().any(|cause| cause.id == finding.id))
    })
}
