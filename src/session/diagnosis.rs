//! Collects the evidence that the doctor's rules ask for, a round at a time.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use kubewright_doctor::{Case, Stage};
use kubewright_model::{
    BundleSummary, Cluster, Evidence, Failure, Finding, Observation, Probe, Survey, TaskId,
};
use kubewright_node::{Machine, probe_script};

use super::survey::Look;

const ROUNDS: usize = 5;
const PROBE_LIMIT: Duration = Duration::from_secs(20);

/// Why the doctor is being asked.
#[derive(Clone)]
pub(super) enum Occasion {
    Preflight,
    Doctor,
    Failed(TaskId, Failure),
}

impl Look {
    pub(super) async fn diagnose(&self, occasion: &Occasion) -> Vec<Finding> {
        self.investigate(occasion).await.0
    }

    pub(super) async fn investigate(&self, occasion: &Occasion) -> (Vec<Finding>, Evidence) {
        let bundle = self.bundle.as_ref().map(|bundle| bundle.summary());
        // A cluster with no name is only a list of machines, with no file to hold them to.
        let cluster = Some(&*self.cluster).filter(|cluster| !cluster.name.is_empty());
        investigate(cluster, &self.survey, &self.machines, bundle.as_ref(), occasion).await
    }
}

pub(super) async fn investigate(
    cluster: Option<&Cluster>,
    survey: &Survey,
    machines: &BTreeMap<String, Machine>,
    bundle: Option<&BundleSummary>,
    occasion: &Occasion,
) -> (Vec<Finding>, Evidence) {
    let (mut evidence, mut round) = (Evidence::new(), 0);
    loop {
        let stage = match occasion {
            Occasion::Preflight => Stage::Preflight,
            Occasion::Doctor => Stage::Doctor,
            Occasion::Failed(task, failure) => Stage::Failed { task, failure },
        };
        let diagnosis = kubewright_doctor::diagnose(&Case {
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
        evidence.extend(join_all(diagnosis.probes.into_iter().map(observe)).await);
    }
}

async fn observe(machine: Option<&Machine>, probe: &Probe) -> Observation {
    let Some(machine) = machine else {
        return Observation::Unavailable("the node cannot be reached".to_owned());
    };
    match tokio::time::timeout(PROBE_LIMIT, machine.ask(&probe_script(probe))).await {
        Ok(Ok(reply)) if reply.succeeded() || !reply.stdout.is_empty() => {
            Observation::Observed(reply.stdout)
        }
        Ok(Ok(reply)) => Observation::Unavailable(format!("{probe:?}: {}", reply.stderr.trim())),
        Ok(Err(failure)) => Observation::Unavailable(failure.message),
        Err(_) => Observation::Unavailable("it took too long".to_owned()),
    }
}
