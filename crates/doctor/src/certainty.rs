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
    VIP_NOT_HELD,
    ADVERTISE_ADDRESS_NOT_LOCAL,
    COMPONENT_FLAG_INVALID,
    STALE_KUBELET_PKI,
];

/// Of the findings about a task that is still running, the first that it cannot get past.
pub fn certain_failure<'a>(findings: &'a [Finding], task: &TaskId) -> Option<&'a Finding> {
    findings.iter().find(|finding| {
        finding.blocks()
            && finding.node.as_ref().is_none_or(|node| *node == task.node)
            && NEVER_PASS.iter().any(|cause| cause.id == finding.id)
    })
}
