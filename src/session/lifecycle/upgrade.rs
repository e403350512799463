//! `upgrade`.

use kubewright_steps::{check_upgrade, upgrade_risks, upgrade_tasks};

use super::{PreparedOperation, require_adopted, require_current, require_harmless};
use crate::session::prelude::*;

/// What preflight holds against `apply`, and an upgrade is there to fix.
const EXPECTED: &[FindingId] = &[
    finding::CLUSTER_VERSION_DIFFERS,
    finding::COMPONENT_VERSIONS_DIFFER,
    finding::KUBELET_VERSION_SKEW,
];

impl Session {
    pub(super) async fn prepare_upgrade(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let snapshot = self.survey_with_bundle(cluster, Some(Operation::Upgrade)).await?;
        self.require_one_cluster(&snapshot).await?;
        require_adopted(&snapshot)?;
        require_current(&snapshot, &[])?;
        let (run_cx, attempt) =
            (self.run_context(&snapshot), self.attempt(Operation::Upgrade, options, &snapshot)?);
        let tasks = upgrade_tasks(&run_cx, options, &attempt.backup, &self.reporter)
            .map_err(OperationResult::refusal)?;
        let findings = self.pass_preflight(&snapshot.without_marks(), EXPECTED).await?;
        check_upgrade(&run_cx, &self.reporter).await.map_err(OperationResult::refusal)?;
        let risks = upgrade_risks(&run_cx, options).await?;
        require_harmless(&risks.losses(), options)?;
        let (name, version) = (&cluster.name, cluster.kubernetes.version);
        let mut question =
            self.with_outage(format!("Upgrade {name} to {version}?"), &snapshot).await;
        if let Some(pods) = risks.stranded() {
            let warning = format!("until their node is back, there is an outage for {pods}");
            question = self.with_warning(question, warning);
        }
        let done = format!("The cluster {name} runs Kubernetes {version}.");
        Ok(PreparedOperation {
            findings,
            attempt: Some(attempt),
            ..PreparedOperation::new(snapshot, tasks, done).asking(question)
        })
    }
}
