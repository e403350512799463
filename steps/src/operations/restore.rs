//! Rebuilds the control plane from a backup: a build whose first node starts from the backup's data.

use kubewright_model::{Phase::Restore, StepId, ids::step::*};
use kubewright_node::files::sha256;

use super::{apply, backup};
use crate::{
    framework::{
        copies::check_room_for_copy,
        prelude::*,
        step::any_step,
        table::{On::*, Wait::*},
    },
    phases::{
        backup::Backup,
        kubeadm::SHARED_PKI,
        repos::version_of,
        restore::{
            marker, nodes,
            origin::{has_moved, pki_file},
            seed,
            settings::{NamedFiles, Settings},
            snapshot,
        },
        settings,
    },
};

/// A worker goes on running its pods, unless it would not fit into the cluster as it was.
fn must_rejoin(node: &Node, run_cx: &RunContext, backup: &Backup, ca: &str) -> bool {
    let Some(facts) = run_cx.survey.facts.get(&node.name) else { return false };
    let kubelet = version_of("kubelet", &facts.packages);
    let fits = facts.kube.completed
        && !node.is_control_plane()
        && !facts.kube.etcd_data
        && !has_moved(run_cx, backup)
        && facts.kube.ca.as_deref() == Some(ca)
        && kubelet == Some(backup.manifest.kubernetes)
        && backup.manifest.nodes.iter().any(|old| old.name == node.name);
    !fits && (facts.kube.is_touched() || facts.kube.completed)
}

/// What a new control plane needs before it can rehearse.
#[rustfmt::skip]
const PREPARATION: &[StepId] = &[
    CLAIM, SALT_ID, HOSTS, HOSTNAME, SWAP, MODULES, SYSCTLS, RESOLVER, ROUTES, REPOS, ARCHIVES, PACKAGES, TIME,
    EXTRA_MODULES, OLD_CONTAINERD, CONTAINERD, IMAGES, DATA_DIRS,
];

/// Fails unless every control plane has the room and the files for it.
async fn check_control_planes(
    run_cx: &RunContext,
    backup: &Backup,
    settings: &Settings,
    reporter: &Reporter,
) -> Outcome {
    for (node, _) in run_cx.reached_control_planes() {
        let (name, cx) = (&node.name, Context::new(run_cx, &node.name, reporter)?);
        if let Some(lack) = snapshot::lack_of_room(&cx, backup).await? {
            return Err(failure!("{name} has no room for the restore: {lack}"));
        }
        if let Some(path) = settings.missing_file(&cx, backup).await? {
            return Err(failure!(
                "the control plane's flags name {path}, which the backup lacks. Put it on {name}"
            ));
        }
    }
    Ok(())
}

pub struct RestorePlan {
    pub tasks: Vec<Task>,
    /// The workers that are reset and joined again, which ends their pods.
    pub reset_workers: Vec<String>,
}

/// `gone` are the old control planes that will never return. What runs now is first saved in `snapshot`.
pub async fn restore_tasks(
    run_cx: &Arc<RunContext>,
    backup: &Arc<Backup>,
    gone: &[String],
    snapshot: &Path,
    reporter: &Reporter,
) -> Result<RestorePlan, Failure> {
    SHARED_PKI.iter().try_for_each(|name| pki_file(backup, name).map(drop))?;
    let ca = sha256(pki_file(backup, "ca.crt")?.1);
    let settings = Settings::of(backup, &run_cx.cluster)?;
    let mut stages = Stages::new(run_cx, reporter);
    let mut build = apply::table();
    // The settings are the backup's, whatever the file has come to say since.
    build.retain(|row| row.id != UNFINISHED && row.phase != Phase::Settings);
    let acting = Context::new(run_cx, &run_cx.acting()?.name, reporter)?;
    let mut old: Vec<&Node> = Vec::new();
    if marker::is_under_way(&acting, backup, &ca).await? {
        reporter
            .notice(Severity::Warning, "going on with a restore of this backup that was cut short");
    } else {
        check_control_planes(run_cx, backup, &settings, reporter).await?;
        old.extend(
            run_cx.cluster.nodes.iter().filter(|node| must_rejoin(node, run_cx, backup, &ca)),
        );
        for worker in old.iter().filter(|node| !node.is_control_plane()) {
            check_room_for_copy(&Context::new(run_cx, &worker.name, reporter)?).await?;
        }
        let new: Vec<&Node> =
            run_cx.cluster.control_planes().filter(|node| !old.contains(node)).collect();
        if acting.machine.etcd_has_quorum().await? {
            stages.on_all(&backup::table(snapshot));
        }
        stages.on(&new, &apply::rows(PREPARATION));
        stages.on_all(&apply::rows(&[FIREWALL, PORTS]));
        build.retain(|row| ![FIREWALL, PORTS].contains(&row.id));
        stages.on_all(&[row(
            Restore,
            REHEARSE,
            ControlPlanes,
            once(snapshot::Rehearse(backup.clone())),
            &[],
        )]);
        // Claimed first: the claim marks a member that something else built as joined.
        let mut set_aside = apply::rows(&[CLAIM]);
        set_aside.push(row(Restore, SET_ASIDE, All, once(nodes::SetAside), &[Own(CLAIM)]));
        stages.on(&old, &set_aside);
        for row in build.iter_mut().filter(|row| PREPARATION.contains(&row.id)) {
            row.skip(&new);
            row.skip(if row.id == CLAIM { &old } else { &[] });
        }
    }
    stages.on_all(&[row(Restore, FILES, ControlPlanes, NamedFiles(settings.files(backup)), &[])]);

    let seed = any_step(once(seed::Seed { backup: backup.clone(), settings, gone: gone.to_vec() }));
    for row in build.iter_mut().filter(|row| row.id == INIT) {
        row.replace_step(Restore, seed.clone());
    }
    build.push(row(Restore, WAKE, Workers, once(nodes::Wake), &[OnActing(INIT), Own(JOIN)]));
    stages.on_all(&build);
    stages.on_all(&[row(Phase::Verify, UNAPPLIED, Acting, Until(settings::Unapplied), &[])]);

    let workers = old.iter().filter(|node| !node.is_control_plane());
    Ok(RestorePlan {
        tasks: stages.into_tasks(),
        reset_workers: workers.map(|it| it.name.clone()).collect(),
    })
}
