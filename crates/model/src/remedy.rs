//! What can be done about a finding.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Safe,
    /// Restarts something.
    Disruptive,
    /// Deletes data.
    Destructive,
    /// Accepts a new key or CA. Never implied by `--yes`.
    Trust,
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remedy {
    pub id: String,
    pub summary: String,
    pub risk: Risk,
    /// The commands or diff that it comes to, for the admin to read first.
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
        step: String,
    },
    UnmaskUnit {
        unit: String,
    },
    /// Enables and restarts a unit.
    RestartUnit {
        unit: String,
    },
    /// Finishes what an interrupted dpkg left.
    ConfigurePackages,
    /// Undoes a half-finished init or join, keeping what it removes in a dated backup.
    ResetNode,
    /// As `ResetNode`, for a worker of an earlier cluster, if the present one still has this CA.
    LeaveOldCluster {
        new_ca: String,
    },
    /// Makes this node's etcd a cluster of one, keeping a copy of its data in a dated backup.
    RebuildEtcd,
    /// Copies a file to a dated backup.
    KeepCopy {
        path: String,
    },
    /// Comments out the installation discs in one of apt's `.list` files.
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

    /// What it comes to, for the admin to read before agreeing.
    pub fn commands(&self) -> Vec<String> {
        match self {
            Self::RerunStep { step } => {
                vec![format!("run the `{step}` step of apply")]
            }
            Self::UnmaskUnit { unit } => vec![format!("systemctl unmask {unit}")],
            Self::RestartUnit { unit } => {
                ["enable", "restart"].map(|verb| format!("systemctl {verb} {unit}")).into()
            }
            Self::Salt(action) => action.commands(),
            Self::ConfigurePackages => vec!["dpkg --configure -a".into()],
            Self::RebuildEtcd => vec![
                "on the other control planes, move etcd.yaml to a dated backup".into(),
                "stop the kubelet, the API server and etcd".into(),
                "copy /var/lib/etcd to a dated backup".into(),
                "run etcd once with --force-new-cluster".into(),
                "systemctl start kubelet".into(),
            ],
            Self::KeepCopy { path } => vec![format!("copy {path} to a dated backup")],
            Self::DisableDiscSources { path } => {
                vec![format!("in {path}, comment out the cdrom lines")]
            }
            Self::RestrictWriting { path } => vec![format!("chmod go-w {path}")],
            Self::LeaveOldCluster { .. } => vec![
                "copy /etc/kubernetes and /var/lib/kubelet/pki to a dated backup".into(),
                "kubeadm reset --force".into(),
                "kubectl delete node".into(),
            ],
            Self::ResetNode => vec![
                "etcdctl member remove, on another control plane, if it is a member".into(),
                "copy /etc/kubernetes and /var/lib/etcd to a dated backup".into(),
                "kubeadm reset --force".into(),
                "kubectl delete node, if another control plane answers".into(),
            ],
            Self::RemoveEtcdMember { id } => vec![format!("etcdctl member remove {id}")],
            Self::StopProcess { pid, name } => vec![format!("kill {pid}, if that is still {name}")],
            Self::RemovePidFile { path, .. } => vec![format!("move {path} to a dated backup")],
            Self::RestoreMount { source, target } => {
                vec![format!("in /etc/fstab, uncomment the line `{source} {target} ...`")]
            }
            Self::RenewIdentity { host_keys } => {
                let keys = host_keys.then(|| "replace /etc/ssh/ssh_host_* by ssh-keygen -A".into());
                let always =
                    ["keep the DHCP client id, if it has one", "write a new /etc/machine-id"];
                always.map(String::from).into_iter().chain(keys).collect()
            }
            Self::TrustHostKey { host, port, .. } => {
                vec![format!("pin the new host key of {host}:{port}")]
            }
        }
    }
}
