//! Operations, their phases, and what they would change.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Risk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Preflight,
    Plan,
    Apply,
    Status,
    Doctor,
    Kubeconfig,
    Reset,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    SshTrust,
    Host,
    Repos,
    Containerd,
    Kubernetes,
    Lb,
    Init,
    Join,
    Network,
    Verify,
    Reset,
    Remedy,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::SshTrust => "ssh-trust",
            Self::Host => "host",
            Self::Repos => "repos",
            Self::Containerd => "containerd",
            Self::Kubernetes => "kubernetes",
            Self::Lb => "lb",
            Self::Init => "init",
            Self::Join => "join",
            Self::Network => "network",
            Self::Verify => "verify",
            Self::Reset => "reset",
            Self::Remedy => "remedy",
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A step on a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId {
    pub node: String,
    pub phase: Phase,
    pub step: String,
}

impl TaskId {
    /// The step under which a failed login or survey is reported.
    pub const CONNECT: &str = "connect";

    pub fn new(node: &str, phase: Phase, step: &str) -> Self {
        Self { node: node.to_owned(), phase, step: step.to_owned() }
    }

    pub fn connect(node: &str) -> Self {
        Self::new(node, Phase::SshTrust, Self::CONNECT)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub summary: String,
    pub risk: Risk,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// A unified diff of `path`, with secrets masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Change {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), risk: Risk::Safe, path: None, diff: None }
    }

    pub fn with_risk(self, risk: Risk) -> Self {
        Self { risk, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedChange {
    #[serde(flatten)]
    pub task: TaskId,
    #[serde(flatten)]
    pub change: Change,
    /// False when the step cannot be inspected until an earlier one has run.
    pub certain: bool,
}
