//! Settings of the machine that a member must keep.

use kubewright_model::Probe;

use crate::{
    causes::*,
    inquiry::{Inquiry, Machine, value},
    report::Report,
};

pub fn fstab(inquiry: &Inquiry, machine: &Machine) -> Option<Report> {
    let lost = inquiry.observe(machine, Probe::CommentedMounts)?;
    let target = lost.split_whitespace().nth(1)?;
    let summary =
        format!("{target} is mounted on {}, and commented out in its fstab.", machine.name);
    Some(
        machine
            .report(FSTAB_MOUNT_COMMENTED, summary)
            .quoting(lost.lines().map(|l| format!("# {l}"))),
    )
}

pub fn swap(inquiry: &Inquiry, machine: &Machine) -> Option<Report> {
    machine.facts.swap.first()?;
    let is_allowed =
        value(inquiry.observe(machine, Probe::KubeletConfig)?, "failSwapOn") == Some("false");
    let summary =
        format!("Swap is on on {}, and the kubelet will not start with it.", machine.name);
    let lines = machine.facts.swap.iter().map(|device| format!("/proc/swaps: {device}"));
    (!is_allowed).then(|| machine.report(SWAP_ENABLED, summary).quoting(lines))
}

pub fn sysctls(inquiry: &Inquiry, machine: &Machine) -> Option<Vec<Report>> {
    let settings = inquiry.observe(machine, Probe::Sysctls)?;
    let report = |cause, line: &str| Report::of(cause).on(machine.name).quoting([line]);
    let forwarding = (value(settings, "ip_forward") == Some("0"))
        .then(|| report(IP_FORWARD_OFF, "net.ipv4.ip_forward = 0"));
    let bridging = match value(settings, "bridge-nf-call-iptables") {
        None => Some(report(BR_NETFILTER_NOT_LOADED, "/proc/sys/net/bridge does not exist")),
        Some("0") => Some(report(BRIDGE_NF_CALL_OFF, "net.bridge.bridge-nf-call-iptables = 0")),
        Some(_) => None,
    };
    // Calico and Cilium use no bridge, and another installer may rightly have left the module out.
    let has_bridge = machine.facts.interfaces.iter().any(|link| link.name == "cni0");
    Some(forwarding.into_iter().chain(bridging.filter(|_| machine.is_ours || has_bridge)).collect())
}
