//! Rebuilds the control plane from a backup: a build whose first node starts from the backup's data.

use std::{path::Path, sync::Arc};

use kubewright_engine::{Reporter, Task};
use kubewright_model::{Failure, Node, Phase::Restore, Severity};
use kubewright_node::files::sha256;

use super::{apply, backup};
use crate::{
    framework::{
        context::Context,
        once::once,
        outcome::Outcome,
        run_context::RunContext,
        stages::Stages,
        table::{On::*, Wait::*, row},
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
const PREPARATION: &str = "claim salt-id hosts hostname swap modules sysctls resolver routes repos archives \
                           packages time containerd images";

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
            return Err(Failure::new(format!("{name} has no room for the restore: {lack}")));
        }
        if let Some(path) = settings.missing_file(&cx, backup).await? {
            return Err(Failure::new(format!(
                "the control plane's flags name {path}, which the backup lacks. Put it on {name}"
            )));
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
    build.retain(|row| row.id != "unfinished");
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
        let new: Vec<&Node> =
            run_cx.cluster.control_planes().filter(|node| !old.contains(node)).collect();
        let preparation: Vec<&str> = PREPARATION.split(' ').collect();
        if acting.machine.etcd_has_quorum().await? {
            stages.on_all(&backup::table(snapshot));
        }
        stages.on(&new, &apply::rows(&preparation));
        stages.on_all(&[row(
            Restore,
            "rehearse",
            ControlPlanes,
            once(snapshot::Rehearse(backup.clone())),
            &[],
        )]);
        // Claimed first: the claim marks a member that something else built as joined.
        let mut set_aside = apply::rows(&["claim"]);
        set_aside.push(row(Restore, "set-aside", All, once(nodes::SetAside), &[Own("claim")]));
        stages.on(&old, &set_aside);
        for row in build.iter_mut().filter(|row| preparation.contains(&row.id)) {
            row.skip(&new);
            row.skip(if row.id == "claim" { &old } else { &[] });
        }
    }
    stages.on_all(&[row(Restore, "files", ControlPlanes, NamedFiles(settings.files(backup)), &[])]);

    let seed = Arc::new(once(seed::Seed { backup: backup.clone(), settings, gone: gone.to_vec() }));
    for row in build.iter_mut().filter(|row| row.id == "init") {
        row.replace_step(Restore, seed.clone());
    }
    build.push(row(Restore, "wake", Workers, once(nodes::Wake), &[OnActing("init"), Own("join")]));
    stages.on_all(&build);

    let workers = old.iter().filter(|node| !node.is_control_plane());
    Ok(RestorePlan {
        tasks: stages.into_tasks(),
        reset_workers: workers.map(|it| it.name.clone()).collect(),
    })
}
