//! Saves an etcd snapshot and the PKI in one file on the jump host.

use kubewright_model::ids::step::*;

use crate::{
    framework::{
        prelude::*,
        table::{On::Acting, plan},
    },
    phases::backup::take::{self, Take},
};

pub(crate) fn table(destination: &Path) -> Vec<Row> {
    let take = once(Take(destination.to_owned()));
    vec![row(Phase::Backup, BACKUP, Acting, take, &[])]
}

pub fn backup_tasks(
    run_cx: &Arc<RunContext>,
    destination: &Path,
    reporter: &Reporter,
) -> Vec<Task> {
    plan(&table(destination), run_cx, reporter)
}

/// Fails unless a backup can be taken now, and has room on the node and at `destination`.
pub async fn check_backup(
    run_cx: &RunContext,
    destination: &Path,
    reporter: &Reporter,
) -> Result<(), Failure> {
    take::check_jump_host(&take::source(run_cx, reporter).await?, destination).await
}
