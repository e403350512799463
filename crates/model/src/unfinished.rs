//! The mark that an operation keeps on the nodes until it has ended, so that any jump host can see it.

use std::{collections::BTreeSet, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Version, shell_quote};

/// Every later release must read this, so fields are only ever added, as optional.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Unfinished {
    pub cluster: String,
    pub goal: Goal,
    /// The words after `kubewright` that finish it.
    pub command: String,
    pub user: String,
    pub jump_host: String,
    pub since: Timestamp,
    /// On `jump_host`: the backup from before the first change.
    pub backup: Option<PathBuf>,
    /// The nodes that were given this mark.
    pub marked: Vec<String>,
    /// Grows with each write, so the highest on any node is the latest.
    pub revision: u64,
    /// The step that was last begun, in words.
    pub doing: String,
    /// Its number, counted from 1, of `steps`.
    pub step: usize,
    pub steps: usize,
    /// The highest that was begun, since nodes go at their own pace.
    pub furthest_step: usize,
    /// The last step that `apply` does not have too.
    pub last_own_step: usize,
    /// It has begun a change that cannot simply be given up.
    pub committed: bool,
}

/// What the operation is to bring about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Goal {
    Upgrade {
        from: Option<Version>,
        to: Version,
    },
    /// `node remove` if `for_good`, and otherwise `reset NODE`.
    Leave {
        nodes: Vec<String>,
        for_good: bool,
    },
    Delete,
    Restore,
    Renew,
    /// Of all nodes, if none is named.
    Reboot {
        nodes: Vec<String>,
        update: bool,
    },
    /// Nothing but the same command finishes it.
    #[default]
    #[serde(other)]
    Other,
}

impl Goal {
    /// Whether it takes the whole control plane down, and so makes any other unfinished operation moot.
    pub fn replaces_cluster(&self) -> bool {
        matches!(self, Self::Delete | Self::Restore)
    }
}

impl Unfinished {
    /// Names its file on a node. A run with the same key goes on from this one.
    pub fn key(&self) -> String {
        let sorted = |nodes: &[String]| {
            Vec::from_iter(BTreeSet::from_iter(nodes).into_iter().map(String::as_str)).join(",")
        };
        let key = match &self.goal {
            Goal::Leave { nodes, .. } => format!("leave-{:.200}", sorted(nodes)),
            Goal::Reboot { nodes, update } => {
                format!("{}-{:.200}", if *update { "update" } else { "reboot" }, sorted(nodes))
            }
            _ => self.command.split(' ').next().unwrap_or_default().to_owned(),
        };
        key.replace('/', "")
    }

    /// Whether it explains something amiss on `node`, or with None in the cluster as a whole.
    pub fn disturbs(&self, node: Option<&str>) -> bool {
        match &self.goal {
            Goal::Leave { nodes, .. } => node.is_some_and(|node| nodes.iter().any(|it| it == node)),
            goal => self.committed && goal.replaces_cluster(),
        }
    }

    /// Who began it, and how far it got.
    pub fn history(&self) -> String {
        let Self { user, jump_host, since, doing, step, steps, .. } = self;
        let progress = match step {
            0 => "It had not begun a step".to_owned(),
            _ => format!("It got to step {step} of {steps}: {doing}"),
        };
        format!("Started by {user} on {jump_host} at {since:.0}. {progress}.")
    }

    /// Whether forgetting it leaves a sound cluster.
    pub fn can_be_given_up(&self) -> bool {
        !self.committed || matches!(self.goal, Goal::Renew | Goal::Reboot { .. })
    }

    pub fn way_back(&self) -> String {
        let restore = self.backup.as_ref().map(|path| {
            let path = shell_quote(path.to_string_lossy());
            format!("run `kubewright restore {path}` on {}", self.jump_host)
        });
        let how = match (&self.goal, restore) {
            _ if self.can_be_given_up() => {
                "run `kubewright doctor --fix=operation-unfinished`".to_owned()
            }
            (Goal::Upgrade { from: Some(from), .. }, Some(restore)) => {
                format!("set `kubernetes.version` and `bundle` to {from} again, and {restore}")
            }
            (Goal::Leave { for_good: false, .. }, _) => {
                "finish it, and then run `kubewright apply`".to_owned()
            }
            (Goal::Leave { nodes, .. }, _) => {
                format!("run `kubewright reset {}`, and then `kubewright apply`", nodes.join(" "))
            }
            (_, Some(restore)) => restore,
            (_, None) => "run `kubewright restore` with a backup from before it".to_owned(),
        };
        format!("To go back, {how}.")
    }
}
