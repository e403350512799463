//! Saves an etcd snapshot and the PKI in one file on the jump host.

use kubewright_model::{NodeSnapshot, ids::step::*};

use crate::{
    framework::{
        prelude::*,
        table::{
            On::{Acting, All},
            plan, plan_for,
        },
    },
    phases::{
        backup::take::{self, Take},
        timers::snapshots::Fetch,
    },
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

/// Copies a timer's snapshot from its control plane.
pub fn fetch_tasks(
    run_cx: &Arc<RunContext>,
    snapshot: &NodeSnapshot,
    destination: &Path,
    reporter: &Reporter,
) -> Vec<Task> {
    let fetch = Fetch { snapshot: snapshot.clone(), destination: destination.to_owned() };
    let table = [row(Phase::Backup, FETCH, All, fetch, &[])];
    plan_for(&table, run_cx, reporter, &|node| node.name == snapshot.node)
}

/// Fails unless a backup can be taken now, and has room on the node and at `destination`.
pub async fn check_backup(
    run_cx: &RunContext,
    destination: &Path,
    reporter: &Reporter,
) -> Result<(), Failure> {
    take::check_jump_host(&take::source(run_cx, reporter).await?, destination).await
}
