//! Whether a machine is fit to be a node. What would stop a build only warns on a working member.

use kubewright_model::{ProxyMode, Target, Version};

use crate::{
    causes::*,
    context::{Machine, RuleContext},
    report::Report,
    supply::build_command,
};

pub fn system(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, os) = (machine.name, &machine.facts.os);
    cx.cluster()?;
    let summary = if !os.is_supported() {
        let known_as = [&os.name, &os.id].into_iter().find(|text| !text.is_empty());
        let system = known_as.map_or("an unknown system", String::as_str);
        format!("{name} runs {system}, which kubewright cannot build on.")
    } else if !machine.facts.systemd {
        format!("{name} was not booted with systemd.")
    } else {
        return None;
    };
    Some(machine.report(UNSUPPORTED_OS, summary).error_if(cx.is_preflight()))
}

pub fn architecture(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (bundled, own) = (&cx.input.bundle?.architectures, &machine.facts.architecture);
    (!bundled.is_empty() && !bundled.contains(own)).then(|| {
        let bundled = Vec::from_iter(bundled.iter().cloned()).join(", ");
        let summary = format!("{} is {own}, and the bundle is for {bundled}.", machine.name);
        let advice = format!(
            "On a connected machine, run `{}`, and add the result to `bundle`.",
            build_command(&Target::of(machine.facts))
        );
        machine.report(ARCHITECTURE_MISMATCH, summary).advising(advice)
    })
}

pub fn size(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    cx.is_for_kubernetes(machine).then_some(())?;
    let (cpus, memory) = (machine.facts.cpus, machine.facts.memory_mb);
    let has = format!("{} has {cpus} CPU(s) and {memory} MB of memory", machine.name);
    if machine.is_control_plane && (cpus < 2 || memory < 1700) {
        let summary = format!("{has}; a control plane needs 2 and 1700 MB.");
        return Some(machine.report(NODE_TOO_SMALL, summary).error_if(!machine.is_member()));
    }
    let summary = format!("{has}, which leaves little for pods.");
    (memory < 900).then(|| machine.report(NODE_TOO_SMALL, summary).error_if(false))
}

pub fn disk(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    const WORKING_ROOM_MB: u64 = 1024;
    let facts = machine.facts;
    let (free, total) = (facts.disk_free_mb, facts.disk_total_mb);
    let percent_free = (free * 100).checked_div(total)?;
    let report = |consequence: &str| {
        let has = format!("{} has {free} MB ({percent_free}%) free under /var/lib", machine.name);
        machine.report(DISK_PRESSURE, format!("{has}; {consequence}."))
    };
    let taints = machine.live.map_or(&[][..], |live| &live.taints);
    if taints.iter().any(|taint| taint.key == "node.kubernetes.io/disk-pressure") {
        return Some(report("the kubelet is evicting pods").error_if(!cx.is_preflight()));
    }
    // For a bundle this is only the least: `supply` works out what each node needs.
    let install = match cx.input.bundle {
        _ if !cx.is_preflight() || machine.is_ours => 0,
        Some(_) => 1024,
        None => 2048,
    };
    let needed = WORKING_ROOM_MB + install;
    if free < needed {
        let blocks = !(cx.is_preflight() && machine.is_member());
        return Some(report(&format!("it needs {needed} MB")).error_if(blocks));
    }
    (percent_free < 15 && cx.is_for_kubernetes(machine))
        .then(|| report("under 15% the kubelet deletes images").error_if(false))
}

pub fn modules(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, kernel) = (machine.name, &machine.facts.kernel);
    let mode = cx.cluster()?.network.proxy_mode;
    let missing = |mode: ProxyMode| {
        let mut modules = mode.modules();
        modules.retain(|module| machine.facts.missing_modules.iter().any(|gone| gone == module));
        Some(modules.join(", ")).filter(|list| !list.is_empty())
    };
    let report = if let Some(modules) = missing(ProxyMode::Iptables) {
        machine.report(KERNEL_MODULE_MISSING, format!("{name}'s kernel {kernel} lacks {modules}."))
    } else {
        let (modules, mode) = (missing(mode)?, format!("{mode:?}").to_lowercase());
        let summary = format!("Proxy mode {mode} needs {modules}, which {name}'s kernel lacks.");
        machine.report(PROXY_MODE_UNSUPPORTED, summary)
    };
    Some(report.error_if(!machine.is_member()))
}

pub fn cgroups(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let kubernetes = &cx.cluster()?.kubernetes;
    let version = kubernetes.version;
    if machine.facts.cgroup_v2 || version < Version::new(1, 35, 0) {
        return None;
    }
    let waived = kubernetes.patches.iter().any(|patch| patch["failCgroupV1"] == false);
    let summary = format!("{} uses cgroup v1, which Kubernetes {version} refuses.", machine.name);
    let works = machine.live.is_some_and(|live| live.ready);
    Some(machine.report(CGROUP_V1_UNSUPPORTED, summary).error_if(!waived && !works))
}
