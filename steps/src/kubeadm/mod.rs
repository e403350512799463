//! Phases `init` and `join`: kubeadm, and what it leaves for us to finish.

pub(crate) mod config;
mod init;
mod join;
mod kubeconfig;
mod labels;
pub(crate) mod static_pods;
pub(crate) mod tokens;
mod unapplied;

use std::time::Duration;

pub(crate) use init::Init;
pub(crate) use join::{Join, SHARED_PKI};
pub(crate) use kubeconfig::{Kubeconfig, ROOT_KUBECONFIG};
use kubewright_model::{Failure, LiveNode};
use kubewright_node::{COMPLETED, Script};
pub(crate) use labels::Labels;
pub(crate) use tokens::Revoke;

use crate::{
    context::Context, drain::node_named, host::await_clock, repos::version_of, step::Outcome,
};

/// Runs `kubeadm init` or `join` on a node that neither has touched, and marks the node if it succeeds.
async fn run(cx: &Context<'_>, verb: &str, config: &str) -> Outcome {
    if cx.machine.facts().await?.kube.is_touched() {
        let message = format!("an earlier kubeadm {verb} stopped halfway on this node");
        return Err(Failure::new(message).caused_by("leftover-kubeadm-state"));
    }
    run_unchecked(cx, verb, config).await
}

/// As `run`, for a node whose files were put there on purpose.
pub(crate) async fn run_unchecked(cx: &Context<'_>, verb: &str, config: &str) -> Outcome {
    await_clock(cx).await;
    let script =
        Script::new(include_str!("../../scripts/kubeadm.sh")).arg(verb).arg(config).arg(COMPLETED);
    cx.machine
        .run_job(script.named(format!("kubeadm {verb}")), Duration::from_secs(1200), &cx.echo())
        .await
}

/// This node's Node object.
pub(crate) async fn live_node(cx: &Context<'_>) -> Outcome<Option<LiveNode>> {
    node_named(cx, &cx.node.name).await
}

/// Why the node does not yet count as registered. Later steps need its pod range.
async fn unregistered(cx: &Context<'_>) -> Outcome<Option<String>> {
    Ok(match live_node(cx).await? {
        None => Some("the cluster does not list it".to_owned()),
        Some(node) => node.pod_range.is_none().then(|| "it has no pod range yet".to_owned()),
    })
}

pub(crate) async fn await_registration(cx: &Context<'_>) -> Outcome {
    cx.wait("the node to register", Duration::from_secs(240), || unregistered(cx)).await
}

/// The images that the installed kubeadm will ask for, by their exact names. None until it is installed.
pub(crate) async fn required_images(cx: &Context<'_>) -> Outcome<Option<Vec<String>>> {
    let script = Script::new(r#"printf %s "$1" | kubeadm config images list --config /dev/stdin"#);
    let script = script
        .arg(config::init(cx.cluster, &cx.run_cx.survey, cx.node)?)
        .named("kubeadm config images list");
    let list = async {
        match cx.run_cx.kubeadm_images.get() {
            Some(list) => Ok(list.clone()),
            None => Outcome::Ok(cx.machine.read(script).await?.lines().map(String::from).collect()),
        }
    };
    let (packages, list) = tokio::join!(cx.machine.packages(), list);
    if version_of("kubeadm", &packages?.installed) != Some(cx.cluster.kubernetes.version) {
        return Ok(None);
    }
    let list = list?;
    Ok(Some(cx.run_cx.kubeadm_images.get_or_init(|| list).clone()))
}
