//! The pods of one app in `kube-system`.

use kubewright_node::api::objects::Pod;

use crate::framework::prelude::*;

/// Those with this `k8s-app` label.
pub(super) async fn all_pods(cx: &Context<'_>, app: &str) -> Outcome<Vec<Pod>> {
    cx.run_cx
        .api()?
        .list(&format!("/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3D{app}"))
        .await
}

/// Without those that are being deleted.
pub(super) async fn system_pods(cx: &Context<'_>, app: &str) -> Outcome<Vec<Pod>> {
    let pods = all_pods(cx, app).await?.into_iter();
    Ok(pods.filter(|pod| pod.metadata.deletion_timestamp.is_none()).collect())
}
