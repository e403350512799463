//! What each node's probe has come to.

use std::collections::BTreeMap;

use kubewright_config::NodeDraft;
use kubewright_model::{Facts, Failure, Phase};

use crate::{context::Context, prelude::*};

pub struct Probe {
    pub node: Node,
    pub state: ProbeState,
}

pub enum ProbeState {
    UnderWay(Timestamp),
    Answered(Box<Facts>),
    Failed(Failure, Vec<Finding>),
}

#[derive(Default)]
pub struct Probes(BTreeMap<String, Probe>);

impl Probes {
    pub fn get(&self, name: &str) -> Option<&Probe> {
        self.0.get(name)
    }

    pub fn facts(&self, name: &str) -> Option<&Facts> {
        match &self.get(name)?.state {
            ProbeState::Answered(facts) => Some(facts),
            _ => None,
        }
    }

    pub fn all_facts(&self) -> impl Iterator<Item = &Facts> {
        self.0.keys().filter_map(|name| self.facts(name))
    }

    pub fn has_failed(&self, name: &str) -> bool {
        self.get(name).is_some_and(|probe| matches!(probe.state, ProbeState::Failed(..)))
    }

    pub fn under_way(&self) -> usize {
        self.0.values().filter(|probe| matches!(probe.state, ProbeState::UnderWay(_))).count()
    }

    /// Whether probing `node` again would tell nothing new.
    pub fn covers(&self, node: &Node, new_passwords: bool) -> bool {
        self.get(&node.name).is_some_and(|probe| {
            let same = probe.node.address == node.address && probe.node.ssh == node.ssh;
            same && match probe.state {
                ProbeState::Answered(_) => true,
                ProbeState::UnderWay(_) => !new_passwords,
                ProbeState::Failed(..) => false,
            }
        })
    }

    pub fn keep_only(&mut self, nodes: &[NodeDraft]) {
        self.0.retain(|name, _| nodes.iter().any(|node| node.name == *name));
    }

    pub fn start(&mut self, nodes: Vec<Node>, cx: &mut Context) {
        for node in &nodes {
            let probe = Probe { node: node.clone(), state: ProbeState::UnderWay(cx.now) };
            self.0.insert(node.name.clone(), probe);
        }
        if !nodes.is_empty() {
            cx.send(Command::Probe { nodes });
        }
    }

    /// Returns whether a probe has just failed.
    pub fn on_event(&mut self, event: &Event) -> bool {
        let Some(probe) = event.node.as_ref().and_then(|name| self.0.get_mut(name)) else {
            return false;
        };
        match (&event.kind, &mut probe.state) {
            (EventKind::Probed { facts }, state) => *state = ProbeState::Answered(facts.clone()),
            (EventKind::StepFailed { failure }, state @ ProbeState::UnderWay(_))
                if event.phase != Some(Phase::Remedy) =>
            {
                *state = ProbeState::Failed(failure.clone(), Vec::new());
                return true;
            }
            (EventKind::Diagnosed { findings }, ProbeState::Failed(_, known)) => {
                known.clone_from(findings)
            }
            _ => {}
        }
        false
    }
}
