//! Carries out one action of a remedy.

use std::time::Duration;

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_model::Action;
use kubewright_node::Script;

use super::{etcd_member, identity, quorum, repairs, reset_node};
use crate::framework::{
    context::Context,
    copies::{BACKUPS, keep_copy},
    outcome::Outcome,
    step::Step,
};

pub(crate) struct Perform(pub(crate) Action);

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
            Action::Salt(action) => crate::phases::salt::perform(cx, action).await,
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
