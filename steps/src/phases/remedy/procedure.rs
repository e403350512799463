//! Each action of a remedy: what the admin is shown, beside what is then run.

use kubewright_model::{Action, Platform, SaltAction};
use kubewright_node::{Pending, marks::unmark_script, packages::manager_of, salt};

use super::{etcd_member, identity, quorum, repairs, reset_node};
use crate::{
    framework::{
        copies::{BACKUPS, copy_script},
        prelude::*,
    },
    phases::{drain::uncordon, etcd, salt::remedy as minion, timers},
};

type Run = dyn for<'a> Fn(&'a Context<'a>) -> Pending<'a, ()> + Send + Sync;

pub(crate) struct Procedure {
    pub(crate) preview: Vec<String>,
    run: Box<Run>,
}

/// `procedure!(PREVIEW, [CAPTURED...], |cx| FUTURE)`.
macro_rules! procedure {
    ($preview:expr, [$($name:ident),*], |$cx:ident| $work:expr) => {{
        let preview = $preview.into_iter().map(String::from).collect();
        Procedure {
            preview,
            run: Box::new(move |$cx| {
                $(let $name = $name.clone();)*
                Box::pin(async move { $work.await })
            }),
        }
    }};
}

/// A script is previewed by its own name.
fn script(script: Script) -> Procedure {
    procedure!([script.name().to_owned()], [script], |cx| cx.run(script))
}

/// For an action that is carried out by steps of `apply`, or by the session.
fn described(line: String) -> Procedure {
    procedure!([line], [], |_cx| async { Ok(()) })
}

impl Procedure {
    pub(crate) fn of(action: &Action, platform: &Platform) -> Self {
        let packages = manager_of(platform);
        match action.clone() {
            Action::RerunStep { step } => described(format!("run the `{step}` step of apply")),
            Action::Join => described("join it, as apply would".to_owned()),
            Action::TrustHostKey { host, port, .. } => {
                described(format!("pin the new host key of {host}:{port}"))
            }
            Action::ForgetOperation { key } => script(unmark_script(&key)),
            Action::Uncordon { name } => {
                procedure!([format!("kubectl uncordon {name}")], [name], |cx| uncordon(
                    cx.run_cx,
                    &name,
                    cx.reporter
                ))
            }
            Action::UnmaskUnit { unit } => script(Script::command(["systemctl", "unmask", &unit])),
            Action::RestartUnit { unit } => script(repairs::restart_service(&unit)),
            Action::KeepCopy { path } => script(copy_script(&path, BACKUPS)),
            Action::DisableDiscSources { path } => {
                script(packages.script(PackageCommand::DisableDiscs(&path)))
            }
            Action::RestrictWriting { path } => script(repairs::restrict_writing(&path)),
            Action::StopProcess { pid, name } => script(repairs::stop_process(pid, &name)),
            Action::RemovePidFile { path, daemon } => {
                script(repairs::remove_pid_file(&path, &daemon, BACKUPS))
            }
            Action::RestoreMount { source, target } => {
                script(repairs::restore_mount("/etc/fstab", &source, &target, BACKUPS))
            }
            Action::ConfigurePackages => {
                let (job, limit) =
                    (packages.script(PackageCommand::FinishInterrupted), Duration::from_secs(1800));
                procedure!([job.name().to_owned()], [job], |cx| cx.machine.run_job(
                    job,
                    limit,
                    &cx.echo()
                ))
            }
            Action::ResetNode => procedure!(reset_node::RESET, [], |cx| reset_node::reset_node(cx)),
            Action::LeaveOldCluster { new_ca } => {
                procedure!(reset_node::LEAVE, [new_ca], |cx| reset_node::leave_old_cluster(
                    cx, &new_ca
                ))
            }
            Action::RebuildEtcd => procedure!(quorum::REBUILD, [], |cx| quorum::rebuild(cx)),
            Action::CompactEtcd => procedure!(["etcdctl compact"], [], |cx| etcd::compact(cx)),
            Action::DefragmentEtcd => procedure!(["etcdctl defrag"], [], |cx| etcd::defragment(cx)),
            Action::DisarmEtcd => procedure!(["etcdctl alarm disarm"], [], |cx| etcd::disarm(cx)),
            Action::RunTimer { name } => {
                procedure!([format!("systemctl start {name}.service")], [name], |cx| {
                    timers::run_now(cx, &name)
                })
            }
            Action::RemoveEtcdMember { id } => {
                procedure!([format!("etcdctl member remove {id}")], [id], |cx| etcd_member::remove(
                    cx, &id
                ))
            }
            Action::RenewIdentity { host_keys } => {
                procedure!(identity::preview(host_keys), [], |cx| identity::renew(cx, host_keys))
            }
            Action::Salt(action) => Self::of_salt(action),
        }
    }

    fn of_salt(action: SaltAction) -> Self {
        match action {
            SaltAction::Restart { daemon } => {
                procedure!([salt::restart(daemon).name()], [], |cx| minion::restart(cx, daemon))
            }
            SaltAction::RemovePidFile { daemon, path } => {
                script(salt::remove_pid_file(daemon, &path))
            }
            SaltAction::StopOrphans { daemon, pids } => script(salt::stop_orphans(daemon, &pids)),
            SaltAction::TrustMaster { master, fingerprint } => {
                let keep = ["move minion_master.pub to a dated backup".to_owned()].into_iter();
                let copy = master.iter().map(|master| format!("copy master.pub from {master}"));
                let pin = fingerprint.iter().map(|key| format!("trust only the key {key}"));
                procedure!(keep.chain(copy).chain(pin), [master, fingerprint], |cx| {
                    minion::trust_master(cx, master.as_deref(), fingerprint.as_deref())
                })
            }
            SaltAction::AcceptKey { master, id, fingerprint, replace } => {
                let delete = format!(
                    "on {master}, move the keys of {id} to a dated backup; restart salt-minion"
                );
                let accept = format!("on {master}, salt-key -a {id}, if its key is {fingerprint}");
                procedure!(
                    replace.then_some(delete).into_iter().chain([accept]),
                    [master, id, fingerprint],
                    |cx| { minion::accept(cx, &master, (&id, &fingerprint), replace) }
                )
            }
        }
    }
}

#[async_trait]
impl Step for Procedure {
    const TITLE: &'static str = "applying the remedy";
    const PROVES_ITSELF: bool = true;

    async fn inspect(&self, _: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::Unknown(self.preview.join("; ")))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        (self.run)(cx).await
    }
}
