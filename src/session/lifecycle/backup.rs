//! `backup` and `restore`.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use kubewright_model::{Cluster, Details, Failure, Operation, Outcome, Survey};
use kubewright_steps::{Backup, backup_tasks, restore_tasks, unaccounted_control_planes};

use super::{End, Look, Session, Work, refused, require_ours};

/// What preflight holds against `apply`, and a restore sets aside.
const EXPECTED: &[&str] = &[
    "cluster-ca-changed",
    "cluster-settings-differ",
    "cluster-version-differs",
    "control-plane-lost",
    "duplicate-node-name",
    "kubelet-version-skew",
    "leftover-kubeadm-state",
    "node-not-in-file",
    "role-changed",
];

fn dated_name(cluster: &Cluster, occasion: &str) -> String {
    format!("{}-{}-{occasion}.tar.gz", cluster.name, Timestamp::now().strftime("%Y%m%dT%H%M%SZ"))
}

fn bad_input(why: impl ToString) -> End {
    End::new(Outcome::BadInput, why.to_string())
}

impl Session {
    /// Where the backup goes that is taken before `operation`.
    pub(super) fn safety_backup(
        &self,
        cluster: &Cluster,
        operation: Operation,
    ) -> Result<PathBuf, Failure> {
        Ok(self.store.backups()?.join(dated_name(cluster, &format!("before-{operation}"))))
    }

    pub(super) async fn prepare_backup(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let path = match &details.backup {
            Some(folder) if folder.is_dir() => folder.join(dated_name(cluster, "backup")),
            Some(file) => file.clone(),
            None => dated_name(cluster, "backup").into(),
        };
        if path.symlink_metadata().is_ok() {
            return Err(bad_input(format!(
                "{} exists, and a backup replaces nothing",
                path.display()
            )));
        }
        if let Some(folder) = path.parent().filter(|it| !it.as_os_str().is_empty() && !it.is_dir())
        {
            return Err(bad_input(format!("there is no folder {}", folder.display())));
        }
        let look = self.survey(cluster, Some(Operation::Backup)).await?;
        let acting = look.survey.acting(cluster).and_then(|node| look.survey.facts.get(&node.name));
        if acting.is_none_or(|facts| !facts.kube.etcd_data) {
            return Err(refused("no control plane with etcd data could be reached"));
        }
        let tasks = backup_tasks(&self.site(&look), &path, &self.reporter);
        let done = format!(
            "The backup is in {}. It holds the cluster's keys and Secrets, so keep it safe.",
            path.display()
        );
        Ok(Work::new(look.overlooking_the_unreachable(), tasks, done))
    }

    async fn open_backup(&self, cluster: &Cluster, details: &Details) -> Result<Backup, End> {
        let path = details.backup.clone().ok_or_else(|| bad_input("name the backup to restore"))?;
        let scratch = self.store.backups()?;
        let opened = tokio::task::spawn_blocking(move || Backup::open(&path, &scratch)).await;
        let backup = opened.map_err(bad_input)?.map_err(bad_input)?;
        match &backup.manifest.misfits(cluster)[..] {
            [] => Ok(backup),
            misfits => {
                Err(bad_input(format!("the backup does not fit the file: {}", misfits.join("; "))))
            }
        }
    }

    pub(super) async fn prepare_restore(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let backup = Arc::new(self.open_backup(cluster, details).await?);
        let look = self.survey_with_bundle(cluster, Some(Operation::Restore)).await?;
        require_ours(&look)?;
        let (manifest, gone) = (&backup.manifest, &details.gone);
        let missing = unaccounted_control_planes(manifest, &look.cluster, &look.survey, gone);
        if !missing.is_empty() {
            return Err(refused(format!(
                "the old control plane {} cannot be seen, and would run on as a second cluster if it is \
                 alive. Once you are sure that it will never start again, add --gone={}",
                missing.join(", "),
                missing.join(",")
            )));
        }
        let departed: Vec<String> =
            look.survey.unreachable.keys().filter(|name| gone.contains(name)).cloned().collect();
        let (mut rest, mut survey) = (Cluster::clone(&look.cluster), Survey::clone(&look.survey));
        rest.nodes.retain(|node| !departed.contains(&node.name));
        survey.unreachable.retain(|name, _| !departed.contains(name));
        let look = Look { cluster: Arc::new(rest), survey: Arc::new(survey), ..look };
        self.pass_preflight(&look, EXPECTED).await?;

        let snapshot = self.safety_backup(cluster, Operation::Restore)?;
        let tasks =
            restore_tasks(&self.site(&look), &backup, gone, &snapshot, &self.reporter).await;
        let (name, created) = (&cluster.name, manifest.created);
        let question = format!(
            "Put {name} back as it was at {created:.0}? Its API is down meanwhile, and later changes are undone."
        );
        let done = format!("The cluster {name} is back as it was at {created:.0}.");
        let work = Work::new(look, tasks.map_err(refused)?, done);
        Ok(Work { departed, ..work.asking(question).by_typing(name) })
    }
}
