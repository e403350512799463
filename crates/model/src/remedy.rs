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
    RerunStep { step: String },
    /// Unmasks, enables and restarts a unit.
    RestartUnit { unit: String },
    /// Finishes what an interrupted dpkg left.
    ConfigurePackages,
    /// Undoes a half-finished init or join, keeping what it removes in a dated backup.
    ResetNode,
    /// Gives a cloned machine a machine-id of its own, and host keys if asked.
    RenewIdentity { host_keys: bool },
    /// Pins a changed SSH host key. The only action that needs no login.
    TrustHostKey { host: String, port: u16, key: String },
}

impl Action {
    /// What it comes to, for the admin to read before agreeing.
    pub fn commands(&self) -> Vec<String> {
        match self {
            Self::RerunStep { step } => {
                vec![format!("run the `{step}` step of apply; `kubewright plan` shows its changes")]
            }
            Self::RestartUnit { unit } => ["unmask", "enable", "restart"]
                .map(|verb| format!("systemctl {verb} {unit}"))
                .into(),
            Self::ConfigurePackages => vec!["dpkg --configure -a".into()],
            Self::ResetNode => vec![
                "copy /etc/kubernetes and /var/lib/etcd to a dated backup".into(),
                "kubeadm reset --force".into(),
            ],
            Self::RenewIdentity { host_keys } => {
                let keys = host_keys.then(|| "replace /etc/ssh/ssh_host_* by ssh-keygen -A".into());
                ["write a new /etc/machine-id".into()].into_iter().chain(keys).collect()
            }
            Self::TrustHostKey { host, port, .. } => {
                vec![format!("pin the new host key of {host}:{port}")]
            }
        }
    }
}
