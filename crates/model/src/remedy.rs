//! What can be done about a finding.

use serde::{Deserialize, Serialize};

use crate::StepId;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Risk {
    Safe,
    /// Restarts something.
    Disruptive,
    /// Deletes data.
    Destructive,
    /// Accepts a new key or CA. Never implied by `--yes`.
    Trust,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remedy {
    pub id: String,
    pub summary: String,
    pub risk: Risk,
    /// The commands or diff, for the admin to read first.
    #[serde(default)]
    pub details: Vec<String>,
    /// Run in order. Empty when only the admin can do it.
    #[serde(default)]
    pub actions: Vec<NodeAction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeAction {
    pub node: String,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Action {
    /// Runs one step of `apply`.
    RerunStep {
        step: StepId,
    },
    /// Runs the steps of `apply` that join a node which has been reset.
    Join,
    /// Removes the mark of an unfinished operation.
    ForgetOperation {
        key: String,
    },
    /// Lifts kubewright's own cordon from a node, which need not be in the file.
    Uncordon {
        name: String,
    },
    UnmaskUnit {
        unit: String,
    },
    /// Enables and restarts a unit.
    RestartUnit {
        unit: String,
    },
    /// Finishes what an interrupted installation left.
    ConfigurePackages,
    /// Undoes a half-finished init or join, keeping what it removes in a dated backup.
    ResetNode,
    /// As `ResetNode`, for a worker of an earlier cluster, if the present one still has this CA.
    LeaveOldCluster {
        new_ca: String,
    },
    /// Makes this node's etcd a cluster of one, keeping a copy of its data in a dated backup.
    RebuildEtcd,
    /// Drops etcd's history of earlier revisions.
    CompactEtcd,
    /// Gives the free space in this member's file back.
    DefragmentEtcd,
    /// Clears etcd's NOSPACE alarm, if every member has room again.
    DisarmEtcd,
    /// Runs a timer's service now, and waits for it.
    RunTimer {
        name: String,
    },
    /// Copies a file to a dated backup.
    KeepCopy {
        path: String,
    },
    /// Comments out the installation discs in one list of package sources.
    DisableDiscSources {
        path: String,
    },
    /// Takes write permission from all but the owner.
    RestrictWriting {
        path: String,
    },
    /// Removes a member that runs no etcd. `id` is in hexadecimal; the node must be a healthy member.
    RemoveEtcdMember {
        id: String,
    },
    /// Ends a process, if it is still `name` and systemd does not count it as that service.
    StopProcess {
        pid: u32,
        name: String,
    },
    /// Moves a pid file to a dated backup, unless `daemon` has that pid.
    RemovePidFile {
        path: String,
        daemon: String,
    },
    /// Takes the comment sign off a line of /etc/fstab.
    RestoreMount {
        source: String,
        target: String,
    },
    /// Gives a cloned machine a machine-id of its own, and host keys if asked.
    RenewIdentity {
        host_keys: bool,
    },
    /// Pins a changed SSH host key. The only action that needs no login.
    TrustHostKey {
        host: String,
        port: u16,
        key: String,
    },
    Salt(crate::SaltAction),
}

impl Action {
    /// Whether the cluster has other members afterwards, so that an earlier survey no longer holds.
    pub fn changes_membership(&self) -> bool {
        matches!(self, Self::ResetNode | Self::LeaveOldCluster { .. } | Self::RebuildEtcd)
    }
}
