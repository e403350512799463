//! containerd's configuration and images.

use kubewright_model::{Probe, Version};

use super::{
    packages::{CONTAINERD, installed},
    services::Unit,
};
use crate::{
    causes::*,
    context::{Machine, RuleContext, tagged, value},
    explain::quote,
    report::Report,
};

pub fn cri(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, state) = (machine.name, cx.observe(machine, Probe::Containerd)?);
    let plugin = tagged(state, "plugin").next();
    if plugin == Some("absent") && cx.is_for_kubernetes(machine) {
        let disabled = value(state, "disabled_plugins").unwrap_or("[]");
        let report = machine
            .report(CONTAINERD_CRI_DISABLED, format!("containerd runs without CRI on {name}."))
            .quoting([
                "`ctr plugins ls` has no cri".into(),
                format!("disabled_plugins = {disabled}"),
            ]);
        return Some(report);
    }
    let errors: Vec<String> = tagged(state, "error").map(quote).collect();
    (plugin == Some("error") || !errors.is_empty()).then(|| {
        let summary = format!("containerd rejects its configuration on {name}.");
        machine.report(CONTAINERD_CRI_CONFIG_INVALID, summary).quoting(errors)
    })
}

/// The settings of a containerd whose CRI plugin works.
pub fn settings<'a>(cx: &RuleContext<'a>, machine: &Machine) -> Option<&'a str> {
    let state = cx.observe(machine, Probe::Containerd)?;
    (tagged(state, "plugin").eq(["ok"]) && tagged(state, "error").next().is_none()).then_some(state)
}

pub fn cgroup_driver(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    // These two agree on the driver between themselves.
    let containerd = CONTAINERD.iter().find_map(|package| installed(machine, package));
    if containerd >= Some(Version::new(2, 0, 0))
        && installed(machine, "kubelet") >= Some(Version::new(1, 31, 0))
    {
        return None;
    }
    let config = cx.observe(machine, Probe::KubeletConfig);
    let runtime_uses_systemd = settings(cx, machine)?.contains("SystemdCgroup = true");
    let driver = value(config?, "cgroupDriver")?;
    if (driver == "systemd") == runtime_uses_systemd {
        return None;
    }
    let report = Report::of(CGROUP_DRIVER_MISMATCH).on(machine.name).quoting([
        format!("kubelet: cgroupDriver: {driver}"),
        format!("containerd: SystemdCgroup = {runtime_uses_systemd}"),
    ]);
    let advice =
        "Set `cgroupDriver: systemd` in /var/lib/kubelet/config.yaml and restart the kubelet.";
    Some(if runtime_uses_systemd { report.advising(advice) } else { report })
}

pub fn images(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let manifests = cx.observe(machine, Probe::Manifests);
    Unit::of(cx, machine, "containerd").filter(Unit::is_running)?;
    let (name, images) = (machine.name, cx.observe(machine, Probe::Images)?);
    let settings = settings(cx, machine)?;
    let sandbox = value(settings, "sandbox").or_else(|| value(settings, "sandbox_image"))?;
    // containerd stores a short name with docker.io in front.
    let is_missing = |image: &&str| {
        !image.contains('@') && !tagged(images, "k8s.io").any(|stored| stored.ends_with(image))
    };
    let missing: Vec<&str> =
        [sandbox].into_iter().chain(tagged(manifests?, "image")).filter(is_missing).collect();
    missing.first()?;
    let astray: Vec<String> = images
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(_, stored)| missing.iter().any(|image| stored.ends_with(image)))
        .map(|(namespace, stored)| format!("{stored} is in namespace {namespace}"))
        .collect();
    if !astray.is_empty() {
        return Some(Report::of(IMAGES_WRONG_NAMESPACE).on(name).quoting(astray));
    }
    let is_offline = cx.cluster().is_some_and(|cluster| !cluster.bundles.is_empty());
    let blocks = is_offline || machine.is_ours || cx.failed_on(machine);
    let lines = missing.iter().map(|image| format!("{image} is not in namespace k8s.io"));
    if missing.contains(&sandbox) {
        let pauses = tagged(images, "k8s.io").filter(|image| image.contains("/pause:"));
        let report = machine
            .report(
                SANDBOX_IMAGE_UNAVAILABLE,
                format!("{name} lacks {sandbox}, which every pod needs."),
            )
            .quoting(lines.chain(pauses.map(|image| format!("{image} is there"))));
        return Some(report.error_if(blocks).after(&[DISK_PRESSURE]));
    }
    let summary = format!("{name} lacks images that its control plane needs.");
    let report = machine.report(IMAGE_MISSING, summary).quoting(lines).error_if(blocks);
    Some(report.after(&[DISK_PRESSURE, REGISTRY_UNREACHABLE]))
}
