//! On nodes that are containers, stops an adopted cluster's kube-proxy from sizing the host's conntrack table,
//! which it dies trying. A cluster that kubewright starts has this setting from the first.

use crate::framework::{diff::diff, prelude::*};

const UNSET: &str = "\n  maxPerCore: null\n";
const HOSTS_OWN: &str = "\n  maxPerCore: 0\n";

pub(super) struct KubeProxy;

/// kube-proxy's configuration, if it needs the change.
async fn unfit_config(cx: &Context<'_>) -> Outcome<Option<String>> {
    let has_containers = cx.run_cx.survey.facts.values().any(|facts| facts.container);
    if cx.adoption().is_none() || !has_containers || !cx.facts.kube.completed {
        return Ok(None);
    }
    Ok(cx
        .run_cx
        .api()?
        .config("kube-proxy", "config.conf")
        .await?
        .filter(|config| config.contains(UNSET)))
}

#[async_trait]
impl Step for KubeProxy {
    const TITLE: &'static str = "fitting kube-proxy to containers";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::of(unfit_config(cx).await?.map(|old| {
            Change {
                diff: Some(diff("config.conf", &old, &old.replace(UNSET, HOSTS_OWN))),
                ..Change::new("restart kube-proxy, leaving the conntrack table to the nodes' host")
                    .with_risk(Risk::Disruptive)
            }
        })))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let Some(old) = unfit_config(cx).await? else { return Ok(()) };
        cx.set_config("kube-proxy", "config.conf", &old.replace(UNSET, HOSTS_OWN)).await?;
        let restart = ["rollout", "restart", "--namespace=kube-system", "daemonset/kube-proxy"];
        cx.run_cx.api()?.run(&restart, "", &cx.echo()).await
    }
}
