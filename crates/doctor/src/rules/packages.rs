//! Versions in the bundle and on the nodes, and the state of dpkg.

use std::collections::{BTreeMap, BTreeSet};

use kubewright_model::{Action, Probe, Risk, Target, Version, better_containerd};

use crate::{
    Stage,
    causes::*,
    context::{Machine, RuleContext, names, tagged},
    report::{Report, remedy},
    supply::build_command,
};

const KUBERNETES: [&str; 3] = ["kubelet", "kubeadm", "kubectl"];
pub const CONTAINERD: [&str; 2] = ["containerd", "containerd.io"];

pub fn installed(machine: &Machine, package: &str) -> Option<Version> {
    Version::of_package(machine.facts.packages.get(package)?)
}

pub fn bundled_version(cx: &RuleContext) -> Option<Vec<Report>> {
    let wanted = cx.cluster()?.kubernetes.version;
    let bundled = cx.input.bundle?.kubernetes_versions();
    let has_it =
        |machine: &Machine| KUBERNETES.iter().all(|p| installed(machine, p) == Some(wanted));
    if bundled.is_empty() || bundled.contains(&wanted) || cx.machines.iter().all(has_it) {
        return None;
    }
    let bundled = bundled.iter().map(Version::to_string).collect::<Vec<_>>().join(", ");
    let summary = format!("The file asks for Kubernetes {wanted}, and the bundle holds {bundled}.");
    let targets: BTreeSet<Target> = cx.machines.iter().map(|m| Target::of(m.facts)).collect();
    let commands: Vec<String> =
        targets.iter().map(|target| format!("`{}`", build_command(target))).collect();
    let advice = format!(
        "Set `kubernetes.version` to one that is there, or run {} on a connected machine.",
        commands.join(" and ")
    );
    Some(vec![Report::of(PACKAGE_VERSION_NOT_IN_REPO).saying(summary).advising(advice)])
}

pub fn installed_version(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let running = cx.live().and_then(|live| live.settings.as_ref()?.version);
    let filed = cx.cluster().map(|cluster| cluster.kubernetes.version);
    let wanted = if cx.is_preflight() { filed } else { running.or(filed) }?;
    let others: Vec<_> = KUBERNETES
        .into_iter()
        .filter_map(|package| Some((package, installed(machine, package)?)))
        .filter(|(_, version)| *version != wanted)
        .collect();
    let too_new = installed(machine, "kubelet").is_some_and(|own| own.minor > wanted.minor);
    (machine.is_member() && !others.is_empty()).then(|| {
        let summary = format!("{} has Kubernetes packages that are not {wanted}.", machine.name);
        machine
            .report(KUBELET_VERSION_SKEW, summary)
            .error_if(cx.is_preflight() || too_new)
            .quoting(others.iter().map(|(package, version)| format!("{package} {version}")))
            .after(&[CLUSTER_VERSION_DIFFERS, FOREIGN_CLUSTER])
    })
}

pub fn containerd(cx: &RuleContext) -> Option<Vec<Report>> {
    let kubernetes = cx.cluster()?.kubernetes.version;
    let offered = CONTAINERD.iter().filter_map(|name| cx.input.bundle?.packages.get(*name));
    let bundled = offered.flatten().filter_map(|text| Version::of_package(text)).max();
    let mut users: BTreeMap<Version, Vec<&Machine>> = BTreeMap::new();
    for machine in &cx.machines {
        if let Some(version) = CONTAINERD.iter().find_map(|p| installed(machine, p)).or(bundled) {
            users.entry(version).or_default().push(machine);
        }
    }
    let reports = users.into_iter().filter_map(|(version, machines)| {
        let series = (version.major, version.minor);
        let least = better_containerd(kubernetes, version)?;
        let has = format!("containerd {version} ({})", names(machines));
        if series < (1, 6) {
            let summary = format!("{has} is too old for Kubernetes {kubernetes}.");
            return Some(Report::of(CONTAINERD_TOO_OLD).saying(summary));
        }
        let summary = format!("{has} is older than the {least} recommended for {kubernetes}.");
        Some(Report::of(CONTAINERD_OLDER_THAN_RECOMMENDED).saying(summary).error_if(false))
    });
    Some(reports.collect())
}

/// Holds on what `apply` has yet to install. It lifts those that an unfinished build put on Kubernetes.
pub fn held(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let cluster = cx.cluster().filter(|_| !machine.is_member())?;
    let has = |package: &str| machine.facts.packages.contains_key(package);
    let is_in_the_way = |package: &&str| match *package {
        "kubelet" | "kubeadm" | "kubectl" => {
            !has("kubeadm") && installed(machine, package) != Some(cluster.kubernetes.version)
        }
        "haproxy" | "keepalived" => {
            machine.is_control_plane && cluster.vip.is_some() && !has(package)
        }
        "containerd" => !CONTAINERD.into_iter().any(has),
        _ => false,
    };
    let held = tagged(cx.observe(machine, Probe::Dpkg)?, "held").filter(is_in_the_way);
    let held = Some(Vec::from_iter(held).join(" ")).filter(|list| !list.is_empty())?;
    let summary = format!("apt on {} may not install what the build needs.", machine.name);
    let advice = format!("Unless the hold is meant, run `apt-mark unhold {held}` on the node.");
    let report = machine.report(PACKAGES_HELD, summary).error_if(cx.is_preflight());
    Some(report.quoting([format!("on hold: {held}")]).advising(advice))
}

/// A containerd that is installed stays, so only a runc that came without one is in the way.
pub fn runc(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    cx.input.bundle?.packages.get("containerd.io")?;
    CONTAINERD.iter().all(|package| installed(machine, package).is_none()).then_some(())?;
    machine.facts.packages.get("runc")?;
    let summary = format!("The bundle's containerd.io would replace {}'s runc.", machine.name);
    let advice = "If nothing there uses runc (podman and buildah do), run `apt-get remove runc`. \
        Otherwise install the distribution's containerd first, which kubewright then keeps.";
    Some(machine.report(CONTAINERD_RUNC_CONFLICT, summary).advising(advice))
}

pub fn dpkg(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    if let Stage::Failed { failure, .. } = cx.input.stage {
        let mut words = failure.output.iter().chain([&failure.message]).chain(&failure.cause);
        words.find(|line| line.contains("dpkg") || line.contains("lock"))?;
    }
    let (name, state) = (machine.name, cx.observe(machine, Probe::Dpkg)?);
    // A dpkg that is still at work leaves the same traces as one that was cut short.
    if let Some(holder) = tagged(state, "locked").next() {
        let summary = format!("Another program is using the package database on {name}.");
        let report = machine.report(DPKG_LOCK_HELD, summary).error_if(!cx.is_doctor());
        return Some(report.quoting([format!("the lock is held by pid {holder}")]));
    }
    let file = tagged(state, "interrupted").next()?;
    let report = machine
        .report(DPKG_INTERRUPTED, format!("An earlier dpkg run on {name} was cut short."))
        .quoting([format!("{file} is left over, and nothing holds the lock")])
        .offering(
            remedy("configure-packages", Risk::Disruptive, "Finish configuring the packages")
                .doing(name, Action::ConfigurePackages),
        );
    Some(report)
}
