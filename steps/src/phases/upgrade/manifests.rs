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

/// For each static pod of Kubernetes' own, whether its manifest has the file's version.
pub(super) async fn are_upgraded(cx: &Context<'_>) -> Outcome<Vec<bool>> {
    let is_upgraded = |pod: &'static str| async move {
        let manifest =
            cx.machine.read_text(&format!("/etc/kubernetes/manifests/{pod}.yaml")).await?;
        let image = format!("/{pod}:v{}", cx.cluster.kubernetes.version);
        Ok(manifest.is_some_and(|manifest| manifest.lines().any(|line| line.ends_with(&image))))
    };
    try_join_all(["kube-apiserver", "kube-controller-manager", "kube-scheduler"].map(is_upgraded))
        .await
}

async fn changes(cx: &Context<'_>) -> Outcome<Vec<Change>> {
    let api = cx.run_cx.api()?;
    let (config, is_upgraded) =
        tokio::try_join!(api.config("kubeadm-config", "ClusterConfiguration"), are_upgraded(cx))?;
    if is_upgraded.contains(&true) {
        return Ok(Vec::new());
    }
    let config: Value = serde_saphyr::from_str(&config.unwrap_or_default())
        .map_err(|error| failure!("kubeadm's configuration is unreadable: {error}"))?;
    let change = |edit: static_pods::PodEdit| {
        let (path, diff) = (edit.path.clone(), edit.diff.clone());
        let patch = static_pods::as_patch(&[edit], &config);
        let to_keep = patch.and_then(|patch| serde_saphyr::to_string(&patch).ok()).map(|patch| {
            format!(
                "To keep its flags and volumes, add this to `kubernetes.patches`, and run `kubewright apply` with \
                 the running version:\nkind: ClusterConfiguration\n{patch}"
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
