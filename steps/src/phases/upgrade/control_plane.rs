//! `kubeadm upgrade`: a control plane's static pods, and on any node the kubelet's configuration.

use super::{health::await_health, packages::has_new};
use crate::{framework::prelude::*, phases::kubeadm::config::waivers};

/// kubeadm would copy a proxy's address into the control plane's pods.
const WITHOUT_PROXY: &str = r#"unset HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy; kubeadm upgrade "$@""#;

pub(crate) struct Upgrade;

#[async_trait]
impl OneShotStep for Upgrade {
    const TITLE: &'static str = "running kubeadm upgrade";

    /// The kubelet is replaced only after this has succeeded, and until then it is safe to repeat.
    async fn change(&self, cx: &Context<'_>) -> Outcome<Option<Change>> {
        let version = cx.cluster.kubernetes.version;
        let change = match cx.node.is_control_plane() {
            true => Change::new(format!("restart the control plane's pods as {version}"))
                .with_risk(Risk::Disruptive),
            false => Change::new(format!("write the kubelet's configuration for {version}")),
        };
        Ok((!has_new(cx, "kubelet").await?).then_some(change))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        await_health(cx).await?;
        let wanted = cx.cluster.kubernetes.version;
        let live = cx.run_cx.api()?.live_cluster(&cx.node.name).await?;
        let is_first = live.settings.and_then(|settings| settings.version) != Some(wanted);
        let mut words = match is_first && cx.node.is_control_plane() {
            true => vec!["apply".to_owned(), format!("v{wanted}"), "--yes".to_owned()],
            false => vec!["node".to_owned()],
        };
        let waived = waivers(cx.cluster);
        words.extend(waived.iter().map(|check| format!("--ignore-preflight-errors={check}")));
        let name = format!("kubeadm upgrade {}", words[0]);
        let script = Script::new(WITHOUT_PROXY).args(words).named(name);
        cx.machine.run_job(script, Duration::from_secs(1800), &cx.echo()).await
    }
}
