//! The pods of one app in `kube-system`.

use std::net::Ipv4Addr;

use kubewright_node::kube::{condition, text};

use crate::framework::{context::Context, outcome::Outcome};

pub(super) struct Pod {
    pub(super) name: String,
    pub(super) node: String,
    pub(super) address: Option<Ipv4Addr>,
    pub(super) ready: bool,
}

pub(super) fn pods_path(app: &str) -> String {
    format!("/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3D{app}")
}

/// The pods in kube-system with this `k8s-app` label, leaving out those being deleted.
pub(super) async fn system_pods(cx: &Context<'_>, app: &str) -> Outcome<Vec<Pod>> {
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
