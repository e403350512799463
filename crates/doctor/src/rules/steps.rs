//! The causes that a step of `apply` fixes.

use kubewright_model::{Action, NodeAction, TaskId};

use crate::{
    causes::*,
    context::RuleContext,
    report::{RemedyBuilder, Report, remedy},
};

const FIXED_BY: &[(&Cause, &[&str], &str)] = &[
    (SWAP_ENABLED, &["swap"], "Turn swap off for good"),
    (BR_NETFILTER_NOT_LOADED, &["modules", "sysctls"], "Load the module and set its sysctls"),
    (BRIDGE_NF_CALL_OFF, &["sysctls"], "Set the sysctls again"),
    (IP_FORWARD_OFF, &["sysctls"], "Set the sysctls again"),
    (CONTAINERD_CRI_DISABLED, &["containerd"], "Restore containerd's configuration"),
    (CONTAINERD_CRI_CONFIG_INVALID, &["containerd"], "Restore containerd's configuration"),
    (CGROUP_DRIVER_MISMATCH, &["containerd"], "Restore containerd's configuration"),
    (CNI_BIN_DIR_MISMATCH, &["containerd"], "Restore containerd's configuration"),
    (SANDBOX_IMAGE_UNAVAILABLE, &["containerd", "images"], "Restore the pause image"),
    (IMAGE_MISSING, &["images"], "Import or pull the images again"),
    (IMAGES_WRONG_NAMESPACE, &["images"], "Import the images into k8s.io"),
    (HAPROXY_BIND_NONLOCAL, &["haproxy"], "Restore haproxy's configuration"),
    (HAPROXY_CONFIG_NO_FINAL_NEWLINE, &["haproxy"], "Restore haproxy's configuration"),
    (HAPROXY_CONFIG_INVALID, &["haproxy"], "Restore haproxy's configuration"),
    (KEEPALIVED_WRONG_INTERFACE, &["keepalived"], "Restore keepalived's configuration"),
    (KEEPALIVED_SCRIPT_INSECURE, &["keepalived"], "Restore keepalived's check script"),
    (KEEPALIVED_SCRIPT_NOT_FOUND, &["keepalived"], "Restore keepalived's check script"),
    (VRRP_AUTH_MISMATCH, &["keepalived"], "Restore keepalived's configuration"),
    (HAPROXY_BACKENDS_DOWN, &["haproxy"], "Restore haproxy's configuration"),
    (CNI_NOT_CONFIGURED, &["cni"], "Install the pod network again"),
    (NO_DEFAULT_ROUTE, &["routes"], "Add a route for the service range"),
    (POD_ROUTE_MISSING, &["routes", "pod-routes"], "Add the routes again"),
];

/// Offers the steps where the node is ours and the rule has given no advice of its own.
pub fn offer_steps(cx: &RuleContext, report: Report) -> Report {
    let machine = report.node.as_deref().and_then(|name| cx.machine(name));
    let entry = FIXED_BY.iter().find(|(cause, ..)| *cause == report.cause);
    match machine.zip(entry) {
        Some((machine, (cause, steps, summary)))
            if machine.is_ours && report.blocks() && !report.is_advised() =>
        {
            report.offering(rerun(machine.name, cause, steps, summary))
        }
        _ => report,
    }
}

/// Whether the report says only that the step which failed has not done its work.
pub fn is_work_left(report: &Report, task: &TaskId) -> bool {
    let mut actions = report.remedies.iter().flat_map(|remedy| &remedy.actions);
    actions.any(|NodeAction { node, action }| {
        *node == task.node && matches!(action, Action::RerunStep { step } if *step == task.step)
    })
}

pub fn rerun(node: &str, cause: &Cause, steps: &[&str], summary: &str) -> RemedyBuilder {
    let start = remedy(&format!("rerun-{}", steps.join("-")), cause.risk, summary);
    steps.iter().fold(start, |remedy, step| {
        remedy.doing(node, Action::RerunStep { step: (*step).to_owned() })
    })
}
