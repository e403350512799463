//! Saves an etcd snapshot and the PKI in one file on the jump host.

use std::{path::Path, sync::Arc};

use kubewright_engine::{Reporter, Task};
use kubewright_model::Phase;

use crate::{
    framework::{
        once::once,
        run_context::RunContext,
        table::{On::Acting, Row, plan, row},
    },
    phases::backup::take::Take,
};

pub(crate) fn table(destination: &Path) -> Vec<Row> {
    let take = once(Take(destination.to_owned()));
    vec![row(Phase::Backup, "backup", Acting, take, &[])]
}

pub fn backup_tasks(
    run_cx: &Arc<RunContext>,
    destination: &Path,
    reporter: &Reporter,
) -> Vec<Task> {
    plan(&table(destination), run_cx, reporter)
}
