//! The disks that `dataDirs` names: whether they can take the data, and whether they are still there.

use kubewright_model::{DataKind, DataMove, MountState, paths_overlap};

use crate::{prelude::*, rerun::rerun};

causes! {
    DATA_DISK_MISSING {
        meaning: "A folder of `dataDirs` is not mounted, so the service that keeps its data there does not start.",
        check: "`systemctl status 'var-lib-*.mount'` names the folder and its disk.",
        fix(Safe): "Mount the disk, and run `kubewright apply`. If its data is lost, mount a new one with that folder on it, and run `kubewright reset NODE` first.",
    }
    DATA_DIR_UNUSABLE "data-dir-unusable" {
        meaning: "A folder of `dataDirs` is not empty, lacks room, or is on a disk that is not mounted or cannot hold such data.",
        check: "Run `findmnt --target FOLDER`, `df -h FOLDER` and `ls -A FOLDER`.",
        fix(Safe): "Mount a local disk there by /etc/fstab and empty the folder, or name another in `dataDirs`.",
    }
}

rules! {
    Always NodeMany mounts       => DATA_DISK_MISSING;
    Review NodeMany destinations => DATA_DIR_UNUSABLE;
    Review NodeMany fullness     => DISK_PRESSURE;
}

/// Their locks, or their lack of extended attributes, corrupt etcd and break overlayfs.
const UNFIT: [&str; 9] = ["nfs", "nfs4", "cifs", "smb3", "9p", "vfat", "exfat", "ntfs3", "fuseblk"];

/// Beyond the data that is moved.
fn working_room_mb(kind: DataKind) -> u64 {
    if kind == DataKind::Containerd { 1024 } else { 256 }
}

fn mounts(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let mut reports = Vec::new();
    for (kind, mount) in &machine.facts.data.mounts {
        let (name, folder, disk) = (machine.name, &mount.folder, &mount.disk);
        let report = |state: String| {
            let summary = format!("{kind} on {name} keeps its data in {folder}, {state}.");
            machine.report(DATA_DISK_MISSING, summary)
        };
        let mount_it =
            rerun(name, Risk::Safe, &[step::DATA_DIRS], "Mount it, and start the services");
        reports.extend(match mount.state {
            MountState::Missing => {
                Some(report(format!("but no disk with that folder is mounted at {disk}")))
            }
            // `apply` mounts it.
            MountState::Unmounted if !cx.is_preflight() => Some(
                report(format!("which is not mounted on {}", kind.usual_folder()))
                    .offering(mount_it.into_iter().filter(|_| machine.is_ours)),
            ),
            _ => None,
        });
    }
    Some(reports)
}

/// Whether a disk is missing on the report's node, which explains whatever else is amiss with its services.
pub fn explains(report: &Report, all: &[Report]) -> bool {
    all.iter().any(|it| it.id == DATA_DISK_MISSING && it.node == report.node)
}

/// What rules the folder out, going by the probe's lines.
fn fault(machine: &Machine, DataMove { kind, to, .. }: &DataMove, found: &str) -> Option<String> {
    let first = |tag| tagged(found, tag).next();
    let [disk, filesystem, options] = Vec::from_iter(first("disk")?.split(' '))[..] else {
        return None;
    };
    let has_option = |option: &&str| options.split(',').any(|it| it == *option);
    let mut in_use = machine.facts.data.mounts.values().map(|mount| &mount.folder);
    // A pod may run programs from its image and from its volumes.
    let forbidden = if *kind == DataKind::Etcd { &["ro"][..] } else { &["ro", "noexec"] };
    let is_layered = filesystem == "overlay" || first("no-ftype").is_some();
    Some(if let Some(target) = first("unmounted") {
        format!("{target} is in /etc/fstab, but is not mounted")
    } else if let Some(real) = first("real").filter(|real| real != to) {
        format!("a link leads from there to {real}; name that instead")
    } else if let Some(path) = first("file") {
        format!("{path} is not a folder")
    } else if let Some(folder) = in_use.find(|folder| paths_overlap(folder, to)) {
        format!("it overlaps {folder}, which is in use")
    } else if let Some(path) = first("holds") {
        format!("it is not empty: it holds {path}")
    } else if let Some(option) = forbidden.iter().copied().find(has_option) {
        format!("{disk} is mounted with `{option}`")
    } else if UNFIT.contains(&filesystem) {
        format!("{disk} is {filesystem}, and it needs a local Linux filesystem")
    } else if *kind == DataKind::Containerd && is_layered {
        format!("overlayfs does not work on the filesystem at {disk}")
    } else {
        return None;
    })
}

/// Why the data might not be where the admin expects, now or after a reboot.
fn doubt(found: &str) -> Option<String> {
    let (disk, rest) = tagged(found, "disk").next()?.split_once(' ')?;
    if disk == "/" {
        Some("it is on the root filesystem, and no disk of its own".to_owned())
    } else if rest.starts_with("tmpfs ") || rest.starts_with("ramfs ") {
        Some(format!("{disk} is in memory, so a reboot would lose the data"))
    } else {
        let text = format!("{disk} is not in /etc/fstab, and the node cannot work without it");
        tagged(found, "unlisted").next().map(|_| text)
    }
}

fn destinations(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let (name, data) = (machine.name, &machine.facts.data);
    let moves = data.moves_to(&cx.cluster()?.data_dirs_of(machine.node?));
    let (mut reports, mut needs) = (Vec::new(), BTreeMap::new());
    for planned @ DataMove { kind, to, .. } in moves.iter().filter(|it| !data.has_copy_in(&it.to)) {
        let refuse = |why: String| {
            let summary = format!("{kind} on {name} cannot keep its data in {to}: {why}.");
            machine.report(DATA_DIR_UNUSABLE, summary).error_if(cx.is_preflight())
        };
        if data.foreign.contains(kind) {
            let usual = kind.usual_folder();
            let report = refuse(format!("{usual} is a mount point or a link already"));
            let advice = format!("Undo that, or give this node `dataDirs: {{ {kind}: {usual} }}`.");
            reports.push(report.advising(advice).guarding_data());
            continue;
        }
        // Until the move, the usual folder shows the disk that is mounted on it.
        let is_back = to == kind.usual_folder();
        let folder = if is_back { "/var/lib" } else { to }.to_owned();
        let Some(found) = cx.observe(machine, Probe::DataDir { kind: *kind, folder }) else {
            continue;
        };
        let number = |tag| tagged(found, tag).next().and_then(|it| it.parse::<u64>().ok());
        let disk = tagged(found, "disk").next().and_then(|it| it.split(' ').next());
        let needed = needs.entry(disk).or_insert(0);
        *needed += number("size").unwrap_or(0) + working_room_mb(*kind);
        if let Some(why) = fault(machine, planned, found).filter(|_| !is_back) {
            reports.push(refuse(why).guarding_data());
        } else if let Some(free) = number("free").filter(|free| free < needed) {
            reports.push(refuse(format!("its disk has {free} MB free, and needs {needed} MB")));
        } else if let Some(why) = doubt(found).filter(|_| !is_back) {
            let summary = format!("{kind} on {name} is to keep its data in {to}, but {why}.");
            let advice = "If that is not meant, mount a disk there by /etc/fstab first.";
            reports
                .push(machine.report(DATA_DIR_UNUSABLE, summary).error_if(false).advising(advice));
        }
    }
    Some(reports)
}

fn fullness(_: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let mut reports = BTreeMap::new();
    for (kind, mount) in &machine.facts.data.mounts {
        let Some(percent) = (mount.free_mb * 100).checked_div(mount.total_mb) else { continue };
        let (name, free, disk) = (machine.name, mount.free_mb, &mount.disk);
        if percent < 15 {
            let summary = format!(
                "{name} has {free} MB ({percent}%) free on {disk}, which holds {kind}'s data."
            );
            reports.entry(disk).or_insert(machine.report(DISK_PRESSURE, summary).error_if(false));
        }
    }
    Some(reports.into_values().collect())
}
