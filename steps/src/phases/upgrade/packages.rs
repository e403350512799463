//! The new packages: kubeadm ahead of time, the kubelet once its node is drained.

use kubewright_model::WantedPackage;

use crate::{
    framework::prelude::*,
    phases::{kubeadm::live_node, repos},
};

pub(super) async fn has_new(cx: &Context<'_>, package: &str) -> Outcome<bool> {
    let installed = cx.packages().installed().await?;
    Ok(repos::version_of(package, &installed) == Some(cx.cluster.kubernetes.version))
}

async fn replace(cx: &Context<'_>, packages: &[&str]) -> Outcome {
    let version = cx.cluster.kubernetes.version;
    let wanted = Vec::from_iter(packages.iter().map(|name| WantedPackage::exactly(name, version)));
    cx.packages().run(PackageCommand::Unhold(packages), &cx.echo()).await?;
    let installed = repos::install(cx, &wanted).await;
    let held = cx.packages().run(PackageCommand::Hold(packages), &cx.echo()).await;
    installed.and(held)
}

pub(crate) struct Kubeadm;

#[async_trait]
impl Step for Kubeadm {
    const TITLE: &'static str = "installing the new kubeadm";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let summary = format!("install kubeadm {}", cx.cluster.kubernetes.version);
        Ok(Inspection::unless(has_new(cx, "kubeadm").await?, summary))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        replace(cx, &["kubeadm"]).await
    }
}

pub(crate) struct Kubelet;

/// What the kubelet last reported, unless it is the new version.
pub(super) async fn old_report(cx: &Context<'_>) -> Outcome<Option<String>> {
    Ok(match live_node(cx).await?.and_then(|node| node.version) {
        Some(version) if version == cx.cluster.kubernetes.version => None,
        Some(version) => Some(format!("it last reported {version}")),
        None => Some("the cluster does not list it".to_owned()),
    })
}

#[async_trait]
impl Step for Kubelet {
    const TITLE: &'static str = "replacing the kubelet";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let (kubelet, kubectl, old) =
            tokio::try_join!(has_new(cx, "kubelet"), has_new(cx, "kubectl"), old_report(cx))?;
        let version = cx.cluster.kubernetes.version;
        let summary = format!("install kubelet and kubectl {version}, and restart kubelet");
        Ok(Inspection::unless(kubelet && kubectl && old.is_none(), summary))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        replace(cx, &["kubelet", "kubectl"]).await?;
        cx.run(Script::command(["systemctl", "daemon-reload"])).await?;
        cx.machine.refresh_unit("kubelet", Refresh::Restart, &[], &cx.echo()).await?;
        cx.wait("the new kubelet to report", Duration::from_secs(180), || old_report(cx)).await
    }
}
