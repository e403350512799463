//! What a backup says of itself. Every later release must read this, so fields are only ever added, as optional.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kubewright_model::{Cluster, Survey, Version};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub format: u32,
    pub cluster: String,
    pub created: Timestamp,
    pub kubernetes: Version,
    pub endpoint: Option<String>,
    pub pod_subnet: String,
    pub service_subnet: String,
    pub domain: String,
    pub nodes: Vec<Member>,
    /// The path of the API server's encryption configuration, which is then among the files.
    pub encryption_config: Option<String>,
    /// The [kind](kubewright_model::Cni::kind) of pod network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cni: Option<String>,
    /// What was set by hand in the static pods, as a patch for kubeadm's ClusterConfiguration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hand_edits: Option<serde_json::Value>,
    /// SHA-256, by name in the archive.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub name: String,
    pub address: Option<String>,
    pub control_plane: bool,
}

/// The cluster's nodes as its API lists them, or as the file does while the API is down.
pub(crate) fn members(cluster: &Cluster, survey: &Survey) -> Vec<Member> {
    let member = |name: &str, address: Option<std::net::Ipv4Addr>, control_plane| Member {
        name: name.to_owned(),
        address: address.map(|address| address.to_string()),
        control_plane,
    };
    match &survey.live {
        Some(live) => {
            live.nodes.iter().map(|n| member(&n.name, n.address, n.control_plane)).collect()
        }
        None => (cluster.nodes.iter())
            .map(|n| member(&n.name, survey.address_of(n), n.is_control_plane()))
            .collect(),
    }
}

impl Manifest {
    pub const FORMAT: u32 = 1;

    /// The running settings come first: before an upgrade, the file already names the next version.
    pub(crate) fn of(
        cluster: &Cluster,
        survey: &Survey,
        encryption_config: Option<&str>,
        created: Timestamp,
    ) -> Self {
        let live = survey.live.as_ref().and_then(|live| live.settings.as_ref());
        let network = &cluster.network;
        Self {
            format: Self::FORMAT,
            cluster: cluster.name.clone(),
            created,
            kubernetes: live.and_then(|it| it.version).unwrap_or(cluster.kubernetes.version),
            endpoint: cluster.shared_endpoint().map(|endpoint| endpoint.to_string()),
            pod_subnet: live.and_then(|it| it.pod_subnet).unwrap_or(network.pod_subnet).to_string(),
            service_subnet: (live.and_then(|it| it.service_subnet))
                .unwrap_or(network.service_subnet)
                .to_string(),
            domain: live.map_or(&network.domain, |it| &it.domain).clone(),
            nodes: members(cluster, survey),
            encryption_config: encryption_config.map(str::to_owned),
            cni: survey.other_cni(cluster).is_none().then(|| network.cni.kind().to_owned()),
            hand_edits: None,
            files: BTreeMap::new(),
        }
    }

    /// How the file must change before this backup can be restored under it.
    pub fn misfits(&self, cluster: &Cluster) -> Vec<String> {
        let shown = |endpoint: Option<String>| endpoint.unwrap_or_else(|| "none".to_owned());
        let endpoint = cluster.shared_endpoint().map(|endpoint| endpoint.to_string());
        let network = &cluster.network;
        let filed_cni = network.cni.kind().to_owned();
        let settings = [
            ("name", self.cluster.clone(), cluster.name.clone()),
            (
                "kubernetes.version",
                self.kubernetes.to_string(),
                cluster.kubernetes.version.to_string(),
            ),
            ("the endpoint", shown(self.endpoint.clone()), shown(endpoint)),
            ("network.podSubnet", self.pod_subnet.clone(), network.pod_subnet.to_string()),
            (
                "network.serviceSubnet",
                self.service_subnet.clone(),
                network.service_subnet.to_string(),
            ),
            ("network.domain", self.domain.clone(), network.domain.clone()),
            ("network.cni", self.cni.clone().unwrap_or(filed_cni.clone()), filed_cni),
        ];
        let differing = settings.into_iter().filter(|(_, saved, filed)| saved != filed);
        differing
            .map(|(what, saved, filed)| {
                format!("{what} is {saved} in the backup, and {filed} in the file")
            })
            .collect()
    }
}
