//! `upgrade`, to the next stop on the way to the file's version.

use kubewright_steps::{check_upgrade, upgrade_risks, upgrade_route, upgrade_tasks};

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
        let bundled = snapshot.bundle.iter().flat_map(|it| it.summary().kubernetes_versions());
        let route = upgrade_route(cluster, &snapshot.survey, &Vec::from_iter(bundled))
            .map_err(OperationResult::refusal)?;
        let at = |stop: &Cluster| {
            let (kubernetes, repositories) = (stop.kubernetes.clone(), stop.repositories.clone());
            let cluster = Cluster { kubernetes, repositories, ..Cluster::clone(&snapshot.cluster) };
            ClusterSnapshot { cluster: cluster.into(), ..snapshot.clone() }
        };
        let mut later = Vec::from_iter(route.iter().map(at));
        let snapshot = later.remove(0);
        let (run_cx, attempt) =
            (self.run_context(&snapshot), self.attempt(Operation::Upgrade, options, &snapshot)?);
        let tasks = upgrade_tasks(&run_cx, options, &attempt.backup, &self.reporter)
            .map_err(OperationResult::refusal)?;
        // A stop's own end of life is no news.
        let passing = (!later.is_empty()).then_some(finding::KUBERNETES_END_OF_LIFE);
        let expected = Vec::from_iter(EXPECTED.iter().copied().chain(passing));
        let findings = self.pass_preflight(&snapshot.without_marks(), &expected).await?;
        for stop in &later {
            let mut obstacles = self.node_findings(&stop.without_marks()).await;
            obstacles.retain(|it| it.blocks() && !EXPECTED.contains(&it.id));
            self.add_findings(findings.clone(), obstacles)?;
        }
        check_upgrade(&run_cx, &self.reporter).await.map_err(OperationResult::refusal)?;
        let risks = upgrade_risks(&run_cx, options, &self.reporter).await?;
        require_harmless(&risks.losses(), options)?;
        let (name, version) = (&cluster.name, cluster.kubernetes.version);
        let mut question = format!("Upgrade {name} to {version}?");
        if !later.is_empty() {
            let stops = Vec::from_iter(route.iter().map(|it| it.kubernetes.version.to_string()));
            let way = format!(
                "it goes to {}, with a backup before each; the plan shows the first",
                stops.join(", then ")
            );
            self.reporter.notice(Severity::Info, way.clone());
            question += &format!(" Note that {way}.");
        }
        question = self.with_outage(question, &snapshot).await;
        question = self.with_stranded(question, &risks);
        let done =
            format!("The cluster {name} runs Kubernetes {}.", snapshot.cluster.kubernetes.version);
        Ok(PreparedOperation {
            findings,
            attempt: Some(attempt),
            goes_on: !later.is_empty(),
            ..PreparedOperation::new(snapshot, tasks, done).asking(question)
        })
    }
}
