//! The nodes as one survey found them, with the connections to act on them.

use std::{collections::BTreeMap, sync::Arc};

use kubewright_bundle::Bundle;
use kubewright_model::{Cluster, Failure, Survey};
use kubewright_node::Machine;

/// By node name.
pub(super) type Attempts = BTreeMap<String, Result<Machine, Failure>>;

/// A survey, with the means to act on it.
#[derive(Clone)]
pub(super) struct ClusterSnapshot {
    pub(super) cluster: Arc<Cluster>,
    pub(super) survey: Arc<Survey>,
    pub(super) machines: BTreeMap<String, Machine>,
    pub(super) bundle: Option<Arc<Bundle>>,
}

impl ClusterSnapshot {
    pub(super) fn attempts(&self) -> Attempts {
        let reached =
            self.machines.iter().map(|(name, machine)| (name.clone(), Ok(machine.clone())));
        reached
            .chain(
                self.survey.unreachable.iter().map(|(name, why)| (name.clone(), Err(why.clone()))),
            )
            .collect()
    }
}
