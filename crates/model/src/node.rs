//! A machine as the cluster file describes it.

use std::{collections::BTreeMap, net::Ipv4Addr, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{DataDirs, containerd};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: String,
    /// Where SSH connects: an address, a DNS name or an ssh_config alias.
    pub address: String,
    pub role: Role,
    /// The cluster's `ssh` section with this node's own keys laid over it.
    pub ssh: Ssh,
    pub cluster_address: Option<Ipv4Addr>,
    pub interface: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    /// Whether a control plane takes other pods. By default it does if there is no worker when it joins.
    pub runs_workloads: Option<bool>,
    pub containerd: containerd::Settings,
    pub data_dirs: DataDirs,
}

impl Node {
    pub fn new(name: &str, address: &str, role: Role) -> Self {
        Self {
            name: name.to_owned(),
            address: address.to_owned(),
            role,
            ssh: Ssh::default(),
            cluster_address: None,
            interface: None,
            labels: BTreeMap::new(),
            taints: Vec::new(),
            runs_workloads: None,
            containerd: containerd::Settings::default(),
            data_dirs: DataDirs::new(),
        }
    }

    pub fn is_control_plane(&self) -> bool {
        self.role == Role::ControlPlane
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    ControlPlane,
    Worker,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taint {
    pub key: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
    pub effect: String,
}

/// What is left unset here comes from the user's OpenSSH configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ssh {
    pub user: Option<String>,
    pub port: Option<u16>,
    pub identity_file: Option<PathBuf>,
    pub proxy_jump: Option<String>,
    pub password: Option<Credential>,
    pub become_method: Option<Become>,
    pub become_password: Option<Credential>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Become {
    Sudo,
    Su,
}

/// Where a secret is kept. The cluster file never holds one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credential {
    Env(String),
    File(PathBuf),
}
