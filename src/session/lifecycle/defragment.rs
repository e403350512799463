//! `etcd defrag`.

use kubewright_steps::defragment_tasks;

use super::PreparedOperation;
use crate::session::prelude::*;

impl Session {
    pub(super) async fn prepare_defragment(
        &self,
        cluster: &Arc<Cluster>,
    ) -> SessionResult<PreparedOperation> {
        let snapshot = self.survey(cluster, Some(Operation::Defragment)).await?;
        self.require_one_cluster(&snapshot).await?;
        let (tasks, pauses) = defragment_tasks(&self.run_context(&snapshot), &self.reporter)
            .await
            .map_err(OperationResult::refusal)?;
        let mut question = format!("Defragment etcd of {}?", cluster.name);
        if pauses {
            let warning = "with fewer than three members working, the API may pause for seconds";
            question = self.with_warning(question, warning.to_owned());
        }
        let is_done = |node: &&Node| tasks.iter().any(|task| task.id.node == node.name);
        let (done, missed): (Vec<_>, Vec<_>) = cluster.control_planes().partition(is_done);
        let names = |nodes: Vec<&Node>| Vec::from_iter(nodes.iter().map(|it| &*it.name)).join(", ");
        let mut done = format!("etcd is defragmented on {}, and takes writes.", names(done));
        if !missed.is_empty() {
            done += &format!(" Run this again once it works on {} too.", names(missed));
        }
        let snapshot = snapshot.overlooking_the_unreachable();
        Ok(PreparedOperation::new(snapshot, tasks, done).asking(question))
    }
}
