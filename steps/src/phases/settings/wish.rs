//! What the file asks of kubeadm's documents, beside what has been made true so far.

use kubewright_model::ProxyMode;

use super::{
    documents::{CLUSTER, KUBELET, Kind, PROXY},
    merge::converged,
    record::{Record, merged},
};
use crate::{
    framework::prelude::*,
    phases::security::{keys, protections::Protections},
};

pub(super) fn wish(cluster: &Cluster, protections: Protections) -> Record {
    let (own, network) = (protections.patches(cluster), &cluster.network);
    let patches = || own.iter().chain(&cluster.kubernetes.patches);
    let names = &cluster.kubernetes.cert_sans;
    let names =
        if names.is_empty() { json!({}) } else { json!({ "apiServer": { "certSANs": names } }) };
    let has_mode = network.names_proxy_mode || network.proxy_mode != ProxyMode::Iptables;
    let mode = if has_mode { json!({ "mode": network.proxy_mode }) } else { json!({}) };
    Record {
        protections,
        filed: json!({
            "cluster": merged(&cluster.kubernetes.patches, CLUSTER.name, names.clone()),
            "kubelet": merged(&cluster.kubernetes.patches, KUBELET.name, json!({})),
        }),
        cluster: merged(patches(), CLUSTER.name, names),
        kubelet: merged(patches(), KUBELET.name, json!({})),
        proxy: merged(patches(), PROXY.name, mode),
    }
}

pub(super) struct Settings {
    pub(super) last: Record,
    pub(super) wish: Record,
}

/// One of kubeadm's documents, as it is stored and as it should be.
pub(super) struct Revision {
    pub(super) stored: Value,
    pub(super) wanted: Value,
}

impl Settings {
    pub(super) async fn of(cx: &Context<'_>) -> Outcome<Self> {
        let (last, key_files) =
            tokio::try_join!(Record::of_cluster(cx), keys::on_members(cx.run_cx))?;
        let mut protections = last.protections.revised(cx.cluster);
        // Once Secrets may have been encrypted, the API servers keep their file, if only to say that none is.
        protections.encryption |= key_files.iter().any(|(_, keys)| keys.is_some());
        Ok(Self { wish: wish(cx.cluster, protections), last })
    }

    pub(super) fn revise(&self, cx: &Context<'_>, kind: Kind, stored: Value) -> Outcome<Revision> {
        let [last, wish] = [&self.last, &self.wish].map(|record| match kind {
            CLUSTER => &record.cluster,
            KUBELET => &record.kubelet,
            _ => &record.proxy,
        });
        let mut wanted = match stored.is_null() {
            true => Value::Null,
            false => converged(&stored, last, wish, &kind.defaults(cx)?),
        };
        if stored["mode"] == "" && wanted["mode"] == "iptables" {
            wanted["mode"] = stored["mode"].clone();
        }
        Ok(Revision { stored, wanted })
    }

    pub(super) async fn revision(&self, cx: &Context<'_>, kind: Kind) -> Outcome<Revision> {
        self.revise(cx, kind, kind.stored(cx).await?)
    }
}
