//! `upgrade`.

use std::sync::Arc;

use kubewright_model::{Cluster, Details, Operation};
use kubewright_steps::{upgrade_risks, upgrade_tasks};

use super::{End, Session, Work, require_adopted, require_current, require_harmless};

/// What preflight holds against `apply`, and an upgrade is there to mend.
const EXPECTED: &[&str] = &["cluster-version-differs", "kubelet-version-skew"];

impl Session {
    pub(super) async fn prepare_upgrade(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let look = self.survey_with_bundle(cluster, Some(Operation::Upgrade)).await?;
        self.require_one_cluster(&look).await?;
        require_adopted(&look)?;
        require_current(&look, &[])?;
        let (site, snapshot) = (self.site(&look), self.safety_backup(cluster, Operation::Upgrade)?);
        let tasks =
            upgrade_tasks(&site, details, &snapshot, &self.reporter).map_err(End::refusal)?;
        let findings = self.pass_preflight(&look, EXPECTED).await?;
        let risks = upgrade_risks(&site, details).await?;
        require_harmless(&risks.losses(), details)?;
        let (name, version) = (&cluster.name, cluster.kubernetes.version);
        let mut question = self.with_outage(format!("Upgrade {name} to {version}?"), &look).await;
        if let Some(pods) = risks.stranded() {
            let warning = format!("until their node is back, there is an outage for {pods}");
            question = self.with_warning(question, warning);
        }
        let done = format!("The cluster {name} runs Kubernetes {version}.");
        Ok(Work { findings, ..Work::new(look, tasks, done).asking(question) })
    }
}
