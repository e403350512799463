//! Settings of the machine that a member must keep.

use kubewright_model::{Action, Probe, Risk};

use crate::{
    causes::*,
    context::{Machine, RuleContext, value},
    report::{Report, remedy},
};

pub fn fstab(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, lost) = (machine.name, cx.observe(machine, Probe::CommentedMounts)?);
    let mut restore = remedy("restore-mounts", Risk::Safe, "Uncomment it in /etc/fstab");
    let mut targets = Vec::new();
    for line in lost.lines() {
        let mut fields = line.split(' ').map(String::from);
        let (source, target) = (fields.next()?, fields.next()?);
        targets.push(target.clone());
        restore = restore.doing(name, Action::RestoreMount { source, target });
    }
    let summary =
        format!("Mounted on {name}, and commented out in its fstab: {}", targets.join(" "));
    let lines = lost.lines().map(|line| format!("# {line}"));
    (!targets.is_empty())
        .then(|| machine.report(FSTAB_MOUNT_COMMENTED, summary).quoting(lines).offering(restore))
}

pub fn swap(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    machine.facts.swap.first()?;
    let is_allowed =
        value(cx.observe(machine, Probe::KubeletConfig)?, "failSwapOn") == Some("false");
    let summary =
        format!("Swap is on on {}, and the kubelet will not start with it.", machine.name);
    let lines = machine.facts.swap.iter().map(|device| format!("/proc/swaps: {device}"));
    (!is_allowed).then(|| machine.report(SWAP_ENABLED, summary).quoting(lines))
}

pub fn sysctls(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let settings = cx.observe(machine, Probe::Sysctls)?;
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
