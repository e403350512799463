//! `secrets rotate-key`.

use kubewright_steps::rotation_tasks;

use super::{PreparedOperation, require_current};
use crate::session::prelude::*;

impl Session {
    pub(super) async fn prepare_rotation(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let snapshot = self.survey(cluster, Some(Operation::RotateKey)).await?;
        self.require_one_cluster(&snapshot).await?;
        require_current(&snapshot, &[])?;
        let is_missed = |node: &&Node| snapshot.survey.unreachable.contains_key(&node.name);
        if let Some(node) = cluster.control_planes().find(is_missed) {
            let why = format!(
                "{} cannot be reached, and every control plane needs the new key",
                node.name
            );
            return Err(OperationResult::refusal(why));
        }
        let attempt = self.attempt(Operation::RotateKey, options, &snapshot)?;
        let tasks = rotation_tasks(&self.run_context(&snapshot), &attempt.backup, &self.reporter)
            .await
            .map_err(OperationResult::refusal)?;
        let name = &cluster.name;
        let question = self
            .with_outage(format!("Encrypt the Secrets of {name} with a new key?"), &snapshot)
            .await;
        let done = format!(
            "The Secrets of {name} have a new key. Older backups hold the key that they need."
        );
        let work = PreparedOperation::new(snapshot.overlooking_the_unreachable(), tasks, done);
        Ok(PreparedOperation { attempt: Some(attempt), ..work.asking(question) })
    }
}
