//! Operations, their phases, and what they would change.

use std::{fmt, path::PathBuf};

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
    RemoveNode,
    Upgrade,
    CheckCerts,
    RenewCerts,
    Backup,
    Restore,
    JoinCommand,
    SupportBundle,
}

impl Operation {
    /// Such an operation takes the run lock, streams its events and keeps a journal.
    pub fn changes_nodes(self) -> bool {
        matches!(
            self,
            Self::Apply
                | Self::Reset
                | Self::RemoveNode
                | Self::Upgrade
                | Self::RenewCerts
                | Self::Backup
                | Self::Restore
        )
    }
}

/// The words of its command.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RemoveNode => f.pad("node remove"),
            Self::CheckCerts => f.pad("certs check"),
            Self::RenewCerts => f.pad("certs renew"),
            Self::SupportBundle => f.pad("support-bundle"),
            Self::JoinCommand => f.pad("join-command"),
            _ => f.pad(&format!("{self:?}").to_lowercase()),
        }
    }
}

/// What the admin says beside an operation's name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OperationOptions {
    /// The nodes to remove or reset.
    pub nodes: Vec<String>,
    /// Whether a reset is of the whole cluster.
    pub all: bool,
    /// Unreachable nodes that the admin declares gone for good.
    pub gone: Vec<String>,
    /// The backup to write or to restore.
    pub backup: Option<PathBuf>,
    /// Private keys that may open an encrypted backup.
    pub identities: Vec<PathBuf>,
    /// Whether a join command is for a control plane.
    pub control_plane: bool,
    /// How many workers are upgraded at once, unless it is one.
    pub batch: Option<usize>,
    /// How many seconds a drain may take, unless it is the default.
    pub drain_timeout: Option<u64>,
    /// Whether a drain may lose pods or their emptyDir data, or leave pods with no node to run on.
    pub force_drain: bool,
}

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    SshTrust,
    Backup,
    Remove,
    Host,
    Repos,
    Containerd,
    Kubernetes,
    Lb,
    Restore,
    Init,
    Join,
    Upgrade,
    Certs,
    Network,
    Salt,
    Verify,
    Reset,
    Remedy,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::SshTrust => "ssh-trust",
            Self::Backup => "backup",
            Self::Remove => "remove",
            Self::Host => "host",
            Self::Repos => "repos",
            Self::Containerd => "containerd",
            Self::Kubernetes => "kubernetes",
            Self::Lb => "lb",
            Self::Restore => "restore",
            Self::Init => "init",
            Self::Join => "join",
            Self::Upgrade => "upgrade",
            Self::Certs => "certs",
            Self::Network => "network",
            Self::Salt => "salt",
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
    /// The work of somebody else that this would undo.
    #[serde(skip)]
    pub edit: Option<Edit>,
}

/// What a file has that kubewright did not write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// From kubewright's version to the node's. Empty if it cannot be shown.
    pub diff: String,
    /// How to make it permanent, if there is a way.
    pub to_keep: Option<String>,
}

impl Change {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), risk: Risk::Safe, path: None, diff: None, edit: None }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Succeeded,
    Failed,
    BadInput,
    Blocked,
    DecisionNeeded,
    Locked,
    Interrupted,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Succeeded => 0,
            Self::Failed => 1,
            Self::BadInput => 2,
            Self::Blocked => 3,
            Self::DecisionNeeded => 4,
            Self::Locked => 5,
            Self::Interrupted => 130,
        }
    }
}
