//! `upgrade`.

use std::sync::Arc;

use kubewright_model::{Cluster, Details, Operation};
use kubewright_steps::upgrade_tasks;

use super::{End, Session, Work, refused, require_ours};

/// What preflight holds against `apply`, and an upgrade is there to mend.
const EXPECTED: &[&str] = &["cluster-version-differs", "kubelet-version-skew"];

impl Session {
    pub(super) async fn prepare_upgrade(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let look = self.survey_with_bundle(cluster, Some(Operation::Upgrade)).await?;
        require_ours(&look)?;
        let snapshot = self.safety_backup(cluster, Operation::Upgrade)?;
        let tasks = upgrade_tasks(&self.site(&look), details, &snapshot, &self.reporter)
            .map_err(refused)?;
        self.pass_preflight(&look, EXPECTED).await?;
        let (name, version) = (&cluster.name, cluster.kubernetes.version);
        let question = self.with_outage(format!("Upgrade {name} to {version}?"), &look).await;
        let done = format!("The cluster {name} runs Kubernetes {version}.");
        Ok(Work::new(look, tasks, done).asking(question))
    }
}
