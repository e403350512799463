//! Remedies as tasks for the engine. Whether one worked is for the doctor to say, by looking again.

mod etcd_member;
mod identity;
mod quorum;
mod repairs;
mod reset_node;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use kubewright_engine::{Inspection, Reporter, Task};
use kubewright_model::{Action, Failure, NodeAction, Phase, TaskId};
use kubewright_node::Script;
pub(crate) use reset_node::reset_claimed;

use crate::{
    RunContext, apply_tasks,
    context::Context,
    step::{Outcome, Step, task},
};

/// Where `dated_backup` makes its folders.
pub(crate) const BACKUPS: &str = "/var/lib/kubewright/backups";

pub(crate) async fn keep_copy(cx: &Context<'_>, path: &str) -> Outcome {
    cx.run(repairs::keep_copy(path, BACKUPS)).await
}

/// One task for each action, in order. `TrustHostKey` is the session's own to do, and yields none.
pub fn remedy_tasks(
    run_cx: &Arc<RunContext>,
    actions: &[NodeAction],
    reporter: &Reporter,
) -> Result<Vec<Task>, Failure> {
    let mut tasks: Vec<Task> = Vec::new();
    for NodeAction { node, action } in actions {
        let next = match action {
            Action::TrustHostKey { .. } => continue,
            Action::RerunStep { step } => {
                let found = apply_tasks(run_cx, reporter)
                    .into_iter()
                    .find(|t| t.id.node == *node && t.id.step == *step);
                found.ok_or_else(|| Failure::new(format!("{node} has no step {step}")))?
            }
            action => task(
                TaskId::new(node, Phase::Remedy, "remedy"),
                Arc::new(Perform(action.clone())),
                run_cx,
                reporter,
            ),
        };
        tasks.push(Task {
            needs: tasks.len().checked_sub(1).into_iter().collect(),
            follows: Vec::new(),
            ..next
        });
    }
    Ok(tasks)
}

struct Perform(Action);

#[async_trait]
impl Step for Perform {
    fn title(&self) -> &'static str {
        "applying the remedy"
    }

    async fn inspect(&self, _: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::Unknown(self.title().to_owned()))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        match &self.0 {
            Action::UnmaskUnit { unit } => {
                cx.run(Script::command(["systemctl", "unmask", unit])).await
            }
            Action::RestartUnit { unit } => cx.run(repairs::restart_service(unit)).await,
            Action::ConfigurePackages => {
                let script = Script::new(
                    "DEBIAN_FRONTEND=noninteractive dpkg --force-confdef --force-confold --configure -a",
                );
                cx.machine
                    .run_job(
                        script.named("dpkg --configure -a"),
                        Duration::from_secs(1800),
                        &cx.echo(),
                    )
                    .await
            }
            Action::Salt(action) => crate::salt::perform(cx, action).await,
            Action::ResetNode => reset_node::reset_node(cx).await,
            Action::LeaveOldCluster { new_ca } => reset_node::leave_old_cluster(cx, new_ca).await,
            Action::RebuildEtcd => quorum::rebuild(cx).await,
            Action::KeepCopy { path } => keep_copy(cx, path).await,
            Action::DisableDiscSources { path } => cx.run(repairs::disable_discs(path)).await,
            Action::RestrictWriting { path } => cx.run(repairs::restrict_writing(path)).await,
            Action::RemoveEtcdMember { id } => etcd_member::remove(cx, id).await,
            Action::StopProcess { pid, name } => cx.run(repairs::stop_process(*pid, name)).await,
            Action::RemovePidFile { path, daemon } => {
                cx.run(repairs::remove_pid_file(path, daemon, BACKUPS)).await
            }
            Action::RestoreMount { source, target } => {
                cx.run(repairs::restore_mount("/etc/fstab", source, target, BACKUPS)).await
            }
            Action::RenewIdentity { host_keys } => identity::renew(cx, *host_keys).await,
            Action::RerunStep { .. } | Action::TrustHostKey { .. } => Ok(()),
        }
    }

    fn proves_itself(&self) -> bool {
        true
    }
}
