//! The kubelet's service and configuration.

use crate::{general::services::check, prelude::*};

causes! {
    KUBELET_CONFIG_MISSING "kubelet-config-missing" {
        meaning: "A node that has joined has lost /var/lib/kubelet/config.yaml.",
        check: "Before init or join the file is meant to be absent.",
        fix(Disruptive): "Copy it from another node and restart the kubelet.",
    }
    COMPONENT_FLAG_INVALID {
        meaning: "The kubelet or a part of the control plane exits at once, because of a flag that it does not accept.",
        check: "Its log names the flag. Flags are dropped between versions.",
        fix(Disruptive): "Correct `kubernetes.patches`, and on the node the file in /etc/kubernetes/manifests or /var/lib/kubelet/kubeadm-flags.env.",
        signs: &[
            "error: unknown flag: -- | failed to parse kubelet flag | flag provided but not defined",
            "invalid argument & for -- & flag:",
        ],
        stops_kubeadm: true,
        on_nodes: true,
    }
}

rules! {
    Member NodeMany service => SERVICE_STOPPED KUBELET_CONFIG_MISSING;
}

fn service(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let state = Unit::of(cx, machine, "kubelet");
    let is_configured = !cx.observe(machine, Probe::KubeletConfig)?.trim().is_empty();
    let mut reports = Vec::new();
    if !is_configured {
        // Until kubeadm writes the file, the kubelet is meant to keep failing.
        if !machine.is_member() && !state?.is_masked() {
            return None;
        }
        let summary = format!("{} has lost /var/lib/kubelet/config.yaml.", machine.name);
        reports
            .extend(machine.is_member().then(|| machine.report(KUBELET_CONFIG_MISSING, summary)));
    }
    let in_journal = [CGROUP_V1_UNSUPPORTED, CGROUP_DRIVER_MISMATCH, COMPONENT_FLAG_INVALID];
    let elsewhere = [
        KUBELET_CONFIG_MISSING,
        SWAP_ENABLED,
        CONTAINERD_NOT_RUNNING,
        CONTAINERD_CRI_DISABLED,
        CONTAINERD_CRI_CONFIG_INVALID,
        CONTAINERD_TOO_OLD,
        KUBELET_CLIENT_CERT_EXPIRED,
        PORT_IN_USE,
    ];
    let unit = ("kubelet", SERVICE_STOPPED);
    reports.extend(check(cx, machine, unit, &in_journal, &elsewhere).unwrap_or_default());
    Some(reports)
}
