//! What `apply` checks and says before it moves the data of members.

use kubewright_steps::check_data_moves;

use super::require_harmless;
use crate::session::prelude::*;

impl Session {
    /// Refuses moves that have no room or would lose pods, and adds the others to the question.
    pub(in crate::session) async fn with_moves(
        &self,
        question: String,
        snapshot: &ClusterSnapshot,
        options: &OperationOptions,
    ) -> SessionResult<String> {
        let (nodes, risks) = check_data_moves(&self.run_context(snapshot), &self.reporter)
            .await
            .map_err(OperationResult::refusal)?;
        if nodes.is_empty() {
            return Ok(question);
        }
        require_harmless(&risks.losses(), options)?;
        let turns = format!("to move data, it drains one node at a time: {}", nodes.join(", "));
        Ok(self.with_stranded(self.with_warning(question, turns), &risks))
    }
}
