//! Collects the evidence that the doctor's rules ask for, a round at a time.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use kubewright_doctor::{DiagnosisInput, Stage};
use kubewright_engine::Run;
use kubewright_model::{
    Action, BundleSummary, Cluster, Evidence, Failure, Finding, Observation, PlannedChange, Probe,
    Remedy, Risk, Survey, TaskId,
};
use kubewright_node::{Machine, probe_script};
use kubewright_steps::remedy_tasks;
use tokio::time::timeout;

use super::{Session, survey::ClusterSnapshot};

const ROUNDS: usize = 5;
const PROBE_LIMIT: Duration = Duration::from_secs(20);
/// The status of a probe that has run into its own limit on the node.
const KILLED: u32 = 137;
const DIFF_LIMIT: Duration = Duration::from_secs(5);

/// Why the doctor is being asked.
#[derive(Clone)]
pub(super) enum Trigger {
    Preflight,
    Doctor,
    Failed(TaskId, Failure),
}

impl ClusterSnapshot {
    pub(super) async fn diagnose(&self, trigger: &Trigger) -> Vec<Finding> {
        self.investigate(trigger).await.0
    }

    /// What preflight can tell without asking the nodes anything more.
    pub(super) async fn findings_of_survey(&self) -> Vec<Finding> {
        Self { machines: BTreeMap::new(), ..self.clone() }.diagnose(&Trigger::Preflight).await
    }

    pub(super) async fn investigate(&self, trigger: &Trigger) -> (Vec<Finding>, Evidence) {
        let bundle = self.bundle.as_ref().map(|bundle| bundle.summary());
        // A cluster with no name is only a list of machines, with no file to hold them to.
        let cluster = Some(&*self.cluster).filter(|cluster| !cluster.name.is_empty());
        investigate(cluster, &self.survey, &self.machines, bundle.as_ref(), trigger).await
    }
}

impl Session {
    /// For the admin to read: remedies that run steps of `apply` also show what those would change.
    pub(super) async fn diagnose_with_diffs(
        &self,
        snapshot: &ClusterSnapshot,
        trigger: &Trigger,
    ) -> Vec<Finding> {
        let mut findings = snapshot.diagnose(trigger).await;
        let remedies = findings.iter_mut().flat_map(|finding| &mut finding.remedies);
        join_all(remedies.map(|remedy| timeout(DIFF_LIMIT, self.add_diffs(snapshot, remedy))))
            .await;
        findings
    }

    async fn add_diffs(&self, snapshot: &ClusterSnapshot, remedy: &mut Remedy) {
        let actions = || remedy.actions.iter().map(|step| &step.action);
        // What follows a reset cannot be known before it.
        if !actions().any(|action| matches!(action, Action::RerunStep { .. }))
            || actions().any(Action::changes_membership)
        {
            return;
        }
        let tasks = remedy_tasks(&self.run_context(snapshot), &remedy.actions, &self.reporter);
        let planned = Run::new(tasks.unwrap_or_default(), self.reporter.clone()).plan().await;
        for PlannedChange { task, change, .. } in
            planned.into_iter().filter(|p| p.certain || p.change.edit.is_some())
        {
            // So that a bare `--fix` leaves it alone.
            if change.edit.is_some() {
                remedy.risk = remedy.risk.max(Risk::Disruptive);
            }
            remedy.details.push(format!("{}: {}", task.node, change.summary));
            // Masked as one text, since a secret can span lines.
            let diff = self.event_bus.masker.mask(&change.diff.unwrap_or_default());
            remedy.details.extend(diff.lines().skip(2).map(|line| format!("  {line}")));
        }
    }
}

pub(super) async fn investigate(
    cluster: Option<&Cluster>,
    survey: &Survey,
    machines: &BTreeMap<String, Machine>,
    bundle: Option<&BundleSummary>,
    trigger: &Trigger,
) -> (Vec<Finding>, Evidence) {
    let (mut evidence, mut round) = (Evidence::new(), 0);
    loop {
        let stage = match trigger {
            Trigger::Preflight => Stage::Preflight,
            Trigger::Doctor => Stage::Doctor,
            Trigger::Failed(task, failure) => Stage::Failed { task, failure },
        };
        let diagnosis = kubewright_doctor::diagnose(&DiagnosisInput {
            stage,
            cluster,
            survey,
            bundle,
            evidence: &evidence,
        });
        if diagnosis.probes.is_empty() || round == ROUNDS {
            return (diagnosis.findings, evidence);
        }
        round += 1;
        let observe = |(node, probe): (String, Probe)| async {
            let observation = observe(machines.get(&node), &probe).await;
            ((node, probe), observation)
        };
        let observed = join_all(diagnosis.probes.into_iter().map(observe)).await;
        // Many nodes on one host slow each other down. Only on a sick cluster is a probe likely to hang again.
        let (late, observed): (Vec<_>, Vec<_>) = observed.into_iter().partition(|(_, seen)| {
            matches!(trigger, Trigger::Preflight) && *seen == Observation::Late
        });
        evidence.extend(observed);
        evidence.extend(join_all(late.into_iter().map(|(asked, _)| observe(asked))).await);
    }
}

async fn observe(machine: Option<&Machine>, probe: &Probe) -> Observation {
    let Some(machine) = machine else {
        return Observation::Unavailable("the node cannot be reached".to_owned());
    };
    match timeout(PROBE_LIMIT, machine.ask(&probe_script(probe))).await {
        Ok(Ok(reply)) if reply.succeeded() || !reply.stdout.is_empty() => {
            Observation::Observed(reply.stdout)
        }
        Ok(Ok(reply)) if reply.status == KILLED => Observation::Late,
        Ok(Ok(reply)) => Observation::Unavailable(format!("{probe:?}: {}", reply.stderr.trim())),
        Ok(Err(failure)) => Observation::Unavailable(failure.message),
        Err(_) => Observation::Late,
    }
}
