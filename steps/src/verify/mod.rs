//! Phase `verify`: proof that the cluster works, using only kubeadm's own images.

mod api;
mod dns;
mod etcd;
mod pod_network;
mod ready;

use std::net::Ipv4Addr;

pub(crate) use api::Api;
pub(crate) use dns::{Dns, DnsSpread};
pub(crate) use etcd::Etcd;
use kubewright_node::kube::{condition, text};
pub(crate) use pod_network::PodNetwork;
pub(crate) use ready::Ready;

use crate::{context::Context, step::Outcome};

struct Pod {
    name: String,
    node: String,
    address: Option<Ipv4Addr>,
    ready: bool,
}

fn pods_path(app: &str) -> String {
    format!("/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3D{app}")
}

/// The pods in kube-system with this `k8s-app` label, leaving out those being deleted.
async fn system_pods(cx: &Context<'_>, app: &str) -> Outcome<Vec<Pod>> {
    let pods = cx.run_cx.api()?.list(&pods_path(app)).await?;
    let staying = pods.iter().filter(|pod| pod["metadata"].get("deletionTimestamp").is_none());
    Ok(staying
        .map(|pod| Pod {
            name: text(&pod["metadata"]["name"]),
            node: text(&pod["spec"]["nodeName"]),
            address: text(&pod["status"]["podIP"]).parse().ok(),
            ready: condition(pod, "Ready")["status"] == "True",
        })
        .collect())
}
