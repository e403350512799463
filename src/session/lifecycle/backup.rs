//! `backup`.

use kubewright_steps::{backup_tasks, check_backup, dated_name};

use super::PreparedOperation;
use crate::session::prelude::*;

pub(super) fn bad_input(why: impl ToString) -> OperationResult {
    OperationResult::new(Outcome::BadInput, why.to_string())
}

pub(super) fn saved_in(path: &Path, cluster: &Cluster) -> String {
    let note = match cluster.backup_recipients.is_empty() {
        true => "It holds the cluster's keys and Secrets, so keep it safe",
        false => "It is encrypted to `backups.recipients`",
    };
    format!("The backup is in {}. {note}.", path.display())
}

impl Session {
    /// Where a backup goes. It is called `name` unless the admin has named a file.
    pub(super) fn destination(
        &self,
        options: &OperationOptions,
        name: &str,
    ) -> SessionResult<PathBuf> {
        let path = match &options.backup {
            Some(folder) if folder.is_dir() => folder.join(name),
            Some(file) => file.clone(),
            None => self.store.make_backups_folder()?.join(name),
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
        Ok(path)
    }

    pub(super) async fn require_backup(
        &self,
        snapshot: &ClusterSnapshot,
        path: &Path,
    ) -> SessionResult<()> {
        let checked = check_backup(&self.run_context(snapshot), path, &self.reporter).await;
        checked.map_err(OperationResult::refusal)
    }

    pub(super) async fn prepare_backup(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let path = self.destination(options, &dated_name(cluster, "backup", Timestamp::now()))?;
        let snapshot = self.survey(cluster, Some(Operation::Backup)).await?;
        // A stray worker is no reason to go without a backup.
        let membership = &snapshot.survey.membership;
        if cluster.control_planes().any(|node| membership.mismatch(&node.name).is_some()) {
            self.require_one_cluster(&snapshot).await?;
        }
        let acting =
            snapshot.survey.acting(cluster).and_then(|node| snapshot.survey.facts.get(&node.name));
        if acting.is_none_or(|facts| !facts.kube.etcd_data) {
            return Err(OperationResult::refusal(
                "no control plane with etcd data could be reached",
            ));
        }
        self.require_backup(&snapshot, &path).await?;
        let tasks = backup_tasks(&self.run_context(&snapshot), &path, &self.reporter);
        self.refresh_kubeconfig(&snapshot).await;
        let done = saved_in(&path, cluster);
        Ok(PreparedOperation::new(snapshot.overlooking_the_unreachable(), tasks, done))
    }
}
