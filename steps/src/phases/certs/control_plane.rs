//! Renews one control plane's certificates, and restarts the pods that have read the old ones.

use kubewright_model::CertificateStatus;
use kubewright_node::{api::KUBELET_CONF, certificates::KUBELET_CLIENT};

use super::offline::offline_config;
use crate::{framework::prelude::*, phases::quorum::Quorum};

pub(crate) struct Renew {
    /// It can still ask the cluster for its configuration.
    pub(crate) in_service: bool,
}

#[async_trait]
impl OneShotStep for Renew {
    const TITLE: &'static str = "renewing the certificates";

    async fn change(&self, _: &Context<'_>) -> Outcome<Option<Change>> {
        let change = Change::new("renew its certificates, and restart the control plane's pods");
        Ok(Some(change.with_risk(Risk::Disruptive)))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        if self.in_service {
            // Another member may have gone down since the run began.
            let spare = || async {
                let quorum = Quorum(cx.machine.etcd_health().await?);
                quorum.check_restarts(|name| name == cx.node.name).map(|()| None)
            };
            cx.wait("etcd to spare this member", Duration::from_secs(60), spare).await?;
        }
        let before = cx.machine.certificates(&cx.node.name).await?;
        let config =
            if self.in_service { String::new() } else { offline_config(cx.run_cx, cx.node)? };

        let script =
            Script::new(include_str!("../../../scripts/renew-certificates.sh")).arg(config);
        let script = script.with_backups().named("kubeadm certs renew");
        cx.machine.run_job(script, Duration::from_secs(600), &cx.echo()).await?;
        // kubeadm only mentions a certificate that it has no CA key for, and still succeeds.
        let is_kubeadms = |old: &&CertificateStatus| {
            let name = old.path.rsplit('/').next().unwrap_or_default();
            let stems =
                ["apiserver", "front-proxy-client", "server.", "peer.", "healthcheck-client"];
            !old.authority
                && ![KUBELET_CLIENT, KUBELET_CONF].contains(&&*old.path)
                && (name.ends_with(".conf") || stems.iter().any(|stem| name.starts_with(stem)))
        };
        let after = cx.machine.certificates(&cx.node.name).await?;
        match before.iter().filter(is_kubeadms).find(|old| after.contains(old)) {
            Some(old) => Err(failure!(
                "kubeadm did not renew {}; its CA's key may be kept elsewhere",
                old.path
            )),
            None => Ok(()),
        }
    }
}
