//! Cluster DNS answers everywhere, and does not depend on one node.

use std::{collections::BTreeSet, net::Ipv4Addr, time::Duration};

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_model::{Cni, LiveNode};

use super::{Pod, system_pods};
use crate::{
    check::Check,
    context::Context,
    step::{Outcome, Step},
};

pub(crate) struct Dns;

#[async_trait]
impl Check for Dns {
    const TITLE: &'static str = "checking cluster DNS";
    const GOAL: &'static str = "cluster DNS to answer";

    async fn trouble(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        let network = &cx.cluster.network;
        let (server, name) =
            (network.dns_address(), format!("kubernetes.default.svc.{}", network.domain));
        let expected = Ipv4Addr::from(u32::from(network.service_subnet.network()) + 1);
        Ok(match cx.machine.resolve(server, &name).await? {
            None => Some(format!("{server} gives no address for {name}")),
            Some(address) => (address != expected)
                .then(|| format!("{server} says that {name} is {address}, not {expected}")),
        })
    }
}

/// Both DNS pods start on whichever node is Ready first, and losing that node would take DNS with it.
pub(crate) struct DnsSpread;

fn can_run_dns(node: &LiveNode) -> bool {
    let tolerated =
        |key: &str| matches!(key, "node-role.kubernetes.io/control-plane" | "CriticalAddonsOnly");
    node.ready && node.taints.iter().all(|taint| tolerated(&taint.key))
}

/// A pod to move, if all are on one node and another could take it.
async fn crowded(cx: &Context<'_>) -> Outcome<Option<Pod>> {
    let api = cx.site.api()?;
    let (nodes, mut pods) = tokio::try_join!(api.nodes(), system_pods(cx, "kube-dns"))?;
    let used: BTreeSet<&str> = pods.iter().map(|pod| pod.node.as_str()).collect();
    let on_one_node = pods.len() > 1 && used.len() == 1 && !used.contains("");
    let has_room = nodes.iter().any(|node| can_run_dns(node) && !used.contains(node.name.as_str()));
    pods.sort_by_key(|pod| !pod.ready);
    Ok(pods.pop().filter(|_| on_one_node && has_room))
}

#[async_trait]
impl Step for DnsSpread {
    fn title(&self) -> &'static str {
        "spreading cluster DNS over two nodes"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let summary = "move a DNS pod to a second node";
        if cx.cluster.network.cni == Cni::None || cx.cluster.nodes.len() == 1 {
            return Ok(Inspection::Done);
        }
        Ok(crowded(cx).await.map_or(Inspection::Unknown(summary.to_owned()), |pod| {
            Inspection::unless(pod.is_none(), summary)
        }))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let api = cx.site.api()?;
        let spread = || async {
            if let Some(pod) = crowded(cx).await? {
                api.run(
                    &["delete", "--namespace=kube-system", "--wait=false", "pod", &pod.name],
                    "",
                    &cx.echo(),
                )
                .await?;
                return Ok(Some("they share a node".to_owned()));
            }
            let pods = system_pods(cx, "kube-dns").await?;
            Ok((pods.len() < 2 || pods.iter().any(|pod| pod.node.is_empty()))
                .then(|| "one is not placed yet".to_owned()))
        };
        cx.wait("the DNS pods to spread", Duration::from_secs(60), spread).await
    }
}
