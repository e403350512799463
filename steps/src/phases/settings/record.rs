//! The settings that kubewright last made true: in the cluster, and on each node.

use kubewright_node::api::APPLIED;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    documents::{self, CLUSTER, KUBELET, Kind, PROXY},
    merge::beyond,
};
use crate::{
    framework::prelude::*,
    phases::{
        kubeadm::{config, flags},
        security::protections::Protections,
    },
};

/// In kube-system. kubeadm replaces its own ConfigMaps whole, so nothing can be noted on them.
pub(super) const MAP: &str = APPLIED.0;
pub(super) const KEY: &str = APPLIED.1;
/// Holds the cluster's record from before its init until there is an API to keep it.
pub(super) const FIRST: &str = "/etc/kubewright/first-settings.json";
pub(super) const CONTROL_PLANE: &str = "/var/lib/kubewright/settings/control-plane.json";
const NODE: &str = "/var/lib/kubewright/settings/kubelet.json";

/// Every later release must read this, so fields are only ever added, as optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Record {
    pub(crate) protections: Protections,
    /// These three are parts of kubeadm's documents.
    pub(super) cluster: Value,
    pub(super) kubelet: Value,
    pub(super) proxy: Value,
    /// `cluster` and `kubelet` without the protections, from which a lost file is written again.
    pub(super) filed: Value,
}

pub(super) fn file(path: &str, record: &impl Serialize) -> File {
    File::new(path, format!("{:#}\n", json!(record))).mode(0o600).shared()
}

pub(super) async fn read<T: DeserializeOwned>(machine: &Machine, path: &str) -> Outcome<Option<T>> {
    let parsed = machine.read_text(path).await?.map(|text| serde_json::from_str(&text));
    parsed.transpose().map_err(|error| failure!("{path} is unreadable: {error}"))
}

/// The file's patches of one kind, as one.
pub(super) fn merged<'a>(
    patches: impl IntoIterator<Item = &'a Value>,
    kind: &str,
    mut onto: Value,
) -> Value {
    for patch in patches.into_iter().filter(|patch| patch["kind"] == kind) {
        config::merge(&mut onto, &flags::listed(patch.clone()));
    }
    config::merge(&mut onto, &json!({ "kind": null, "apiVersion": null }));
    onto
}

impl Record {
    pub(super) async fn in_the_api(cx: &Context<'_>) -> Outcome<Option<Self>> {
        let parsed =
            cx.run_cx.api()?.config(MAP, KEY).await?.map(|text| serde_json::from_str(&text));
        parsed
            .transpose()
            .map_err(|error| failure!("the ConfigMap kube-system/{MAP} is unreadable: {error}"))
    }

    /// Empty for a cluster that something else built, until it has been taken over.
    pub(crate) async fn of_cluster(cx: &Context<'_>) -> Outcome<Self> {
        if let Some(record) = Self::in_the_api(cx).await? {
            return Ok(record);
        }
        for (_, machine) in cx.run_cx.reached_control_planes() {
            if let Some(record) = read(machine, FIRST).await? {
                return Ok(record);
            } else if let Some(text) = machine.read_text(config::INIT_FILE).await? {
                return Self::of_init(cx, &text);
            }
        }
        Ok(Self::default())
    }

    /// For a cluster that has no record: what the file had added to the documents of its init.
    fn of_init(cx: &Context<'_>, text: &str) -> Outcome<Self> {
        let found = text.split("\n---\n").map(|text| documents::parse(text, config::INIT_FILE));
        let found = found.collect::<Outcome<Vec<Value>>>()?;
        let added = |kind: Kind| {
            let mut added = beyond(&merged(&found, kind.name, json!({})), &kind.plain(cx)?);
            // These follow the file by other ways.
            config::merge(
                &mut added,
                &json!({ "kubernetesVersion": null, "imageRepository": null, "failCgroupV1": null }),
            );
            Outcome::Ok(added)
        };
        Ok(Self {
            cluster: added(CLUSTER)?,
            kubelet: added(KUBELET)?,
            proxy: added(PROXY)?,
            ..Self::default()
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct KubeletRecord {
    /// A part of a KubeletConfiguration.
    pub(super) config: Value,
    /// The node ran init, and so follows the patches for InitConfiguration, not those for JoinConfiguration.
    pub(super) is_first: bool,
    /// Those patches.
    pub(super) node: Value,
}

impl KubeletRecord {
    pub(super) fn new(cluster: &Cluster, config: Value, is_first: bool) -> Self {
        let kind = if is_first { "InitConfiguration" } else { "JoinConfiguration" };
        Self { config, is_first, node: merged(&cluster.kubernetes.patches, kind, json!({})) }
    }

    pub(super) async fn on_node(cx: &Context<'_>) -> Outcome<Option<Self>> {
        read(cx.machine, NODE).await
    }

    /// What the node's record should be, with `config` as its KubeletConfiguration's part.
    pub(super) async fn wished(cx: &Context<'_>, config: Value) -> Outcome<Self> {
        let is_first = match Self::on_node(cx).await? {
            Some(record) => record.is_first,
            None => cx.machine.exists(config::INIT_FILE).await?,
        };
        Ok(Self::new(cx.cluster, config, is_first))
    }

    /// The file's patches for this node's InitConfiguration or JoinConfiguration.
    pub(crate) async fn wish_for_node(cx: &Context<'_>) -> Outcome<Value> {
        Ok(Self::wished(cx, Value::Null).await?.node)
    }

    pub(super) fn file(&self) -> File {
        file(NODE, self)
    }
}
