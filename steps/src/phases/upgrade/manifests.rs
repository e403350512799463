//! `kubeadm upgrade` writes the static pods afresh, and so drops what was changed in them by hand.

use kubewright_model::Edit;

use crate::{
    framework::{
        edits::{make_way, replacing},
        prelude::*,
    },
    phases::kubeadm::static_pods,
};

pub(crate) struct HandEdits;

async fn changes(cx: &Context<'_>) -> Outcome<Vec<Change>> {
    let api = cx.run_cx.api()?;
    let (config, manifest) = tokio::try_join!(
        api.config("kubeadm-config", "ClusterConfiguration"),
        cx.machine.read_text("/etc/kubernetes/manifests/kube-apiserver.yaml")
    )?;
    let upgraded = format!("/kube-apiserver:v{}", cx.cluster.kubernetes.version);
    if manifest.is_some_and(|manifest| manifest.lines().any(|line| line.ends_with(&upgraded))) {
        return Ok(Vec::new());
    }
    let config: Value = serde_saphyr::from_str(&config.unwrap_or_default())
        .map_err(|error| failure!("kubeadm's configuration is unreadable: {error}"))?;
    let change = |edit: static_pods::PodEdit| {
        let (path, diff) = (edit.path.clone(), edit.diff.clone());
        let patch = static_pods::as_patch(&[edit], &config);
        let to_keep = patch.and_then(|patch| serde_saphyr::to_string(&patch).ok()).map(|patch| {
            format!(
                "To keep its flags and volumes, add them to the ClusterConfiguration with \
                 `kubectl -n kube-system edit configmap kubeadm-config`:\n{patch}"
            )
        });
        replacing(&path, Edit { diff, to_keep })
    };
    Ok(static_pods::edits(cx, &config).await?.into_iter().map(change).collect())
}

#[async_trait]
impl Step for HandEdits {
    const TITLE: &'static str = "looking for changes made by hand in the static pods";
    const PROVES_ITSELF: bool = true;

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::of(changes(cx).await?))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        make_way(cx, &changes(cx).await?).await
    }
}
