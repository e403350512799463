//! Collects the evidence that the doctor's rules ask for, a round at a time.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use kubewright_doctor::{Case, Stage};
use kubewright_model::{
    BundleSummary, Cluster, Evidence, Failure, Finding, Observation, Probe, Survey, TaskId,
};
use kubewright_node::{Machine, probe_script};

use super::survey::Look;

const ROUNDS: usize = 4;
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
        let bundle = self.bundle.as_ref().map(|bundle| bundle.summary());
        diagnose(Some(&self.cluster), &self.survey, &self.machines, bundle.as_ref(), occasion).await
    }
}

pub(super) async fn diagnose(
    cluster: Option<&Cluster>,
    survey: &Survey,
    machines: &BTreeMap<String, Machine>,
    bundle: Option<&BundleSummary>,
    occasion: &Occasion,
) -> Vec<Finding> {
    let mut evidence = Evidence::new();
    for round in 0.. {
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
            return diagnosis.findings;
        }
        let observe = |(node, probe): (String, Probe)| async {
            let observation = observe(machines.get(&node), &probe).await;
            ((node, probe), observation)
        };
        evidence.extend(join_all(diagnosis.probes.into_iter().map(observe)).await);
    }
    Vec::new()
}

async fn observe(machine: Option<&Machine>, probe: &Probe) -> Observation {
    let Some(machine) = machine else {
        return Observation::Unavailable("the node cannot be reached".to_owned());
    };
    match tokio::time::timeout(PROBE_LIMIT, machine.ask(&probe_script(probe))).await {
        Ok(Ok(reply)) if reply.succeeded() || !reply.stdout.is_empty() => {
            Observation::Observed(reply.stdout)
        }
        Ok(Ok(reply)) => Observation::Unavailable(reply.stderr),
        Ok(Err(failure)) => Observation::Unavailable(failure.message),
        Err(_) => Observation::Unavailable("it took too long".to_owned()),
    }
}
