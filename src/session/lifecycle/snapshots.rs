//! `backup list` and `backup fetch`. They need only SSH, and so work on a cluster that is down.

use futures::future::try_join_all;
use kubewright_model::NodeSnapshot;
use kubewright_steps::{fetch_tasks, fetched_name};

use super::{
    PreparedOperation,
    backup::{bad_input, saved_in},
};
use crate::session::{operations::counted, prelude::*};

/// The newest first.
async fn snapshots(snapshot: &ClusterSnapshot) -> Result<Vec<NodeSnapshot>, Failure> {
    let cluster = &snapshot.cluster;
    let reached = cluster.control_planes().filter_map(|node| {
        let machine = snapshot.machines.get(&node.name)?;
        Some(async { machine.timers().await.map(|it| it.snapshots(&cluster.name, &node.name)) })
    });
    let mut all = try_join_all(reached).await?.concat();
    all.sort_by_key(|it| std::cmp::Reverse(it.taken));
    Ok(all)
}

fn none_found(cluster: &Cluster) -> &'static str {
    match cluster.snapshots.schedule {
        Some(_) => "No timer has taken a snapshot yet. `kubewright backup` takes a backup now.",
        None => "There are no snapshots, and `backups.schedule` is off.",
    }
}

impl Session {
    pub(in crate::session) async fn list_snapshots(&self, cluster: &Cluster) -> SessionResult {
        let snapshot = self.survey_control_planes(cluster).await?;
        let snapshots = snapshots(&snapshot).await?;
        let missed = Vec::from_iter(snapshot.survey.unreachable.keys().map(String::as_str));
        let (outcome, message) = match snapshots.len() {
            _ if !missed.is_empty() => (
                Outcome::Blocked,
                format!("The list is incomplete: {} could not be reached.", missed.join(", ")),
            ),
            0 => (Outcome::Succeeded, none_found(cluster).to_owned()),
            count => (
                Outcome::Succeeded,
                format!(
                    "{}, unencrypted, that only root can read. `kubewright backup fetch` copies one here.",
                    counted(count, "snapshot")
                ),
            ),
        };
        self.reporter.emit(EventKind::Snapshots { snapshots });
        Ok(OperationResult::new(outcome, message))
    }

    pub(super) async fn prepare_fetch(
        &self,
        cluster: &Cluster,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let snapshot = self.survey_control_planes(cluster).await?;
        let is_meant = |it: &NodeSnapshot| options.snapshot.as_ref().is_none_or(|n| *n == it.name);
        let found = snapshots(&snapshot).await?.into_iter().find(is_meant);
        let found = found.ok_or_else(|| match &options.snapshot {
            Some(name) => bad_input(format!(
                "no control plane that was reached has {name:?}; see `kubewright backup list`"
            )),
            None => OperationResult::refusal("no control plane that was reached has a snapshot"),
        })?;
        let path = self.destination(options, &fetched_name(cluster, &found))?;
        let tasks = fetch_tasks(&self.run_context(&snapshot), &found, &path, &self.reporter);
        let done = format!("{} It was taken at {:.0}.", saved_in(&path, cluster), found.taken);
        Ok(PreparedOperation::new(snapshot.overlooking_the_unreachable(), tasks, done))
    }
}
