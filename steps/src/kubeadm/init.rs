//! Starts the cluster, once. On a cluster that exists, this only waits for its API.

use async_trait::async_trait;
use futures::future::try_join_all;
use kubewright_engine::Inspection;
use kubewright_model::{Change, Failure};
use kubewright_node::files::File;

use super::{await_registration, config, run, tokens, unregistered};
use crate::{
    context::Context,
    desired::file_change,
    step::{Outcome, Step},
};

pub(crate) struct Init;

fn config_file(cx: &Context<'_>) -> Outcome<File> {
    Ok(File::new(
        "/etc/kubewright/kubeadm.yaml",
        config::init(cx.cluster, &cx.site.survey, cx.node)?,
    )
    .mode(0o600))
}

/// Preflight refuses these too, but a retry may come long after it, and a second cluster cannot be undone.
async fn refuse_a_second_cluster(cx: &Context<'_>) -> Outcome {
    let others = cx.cluster.nodes.iter().filter(|node| node.name != cx.node.name);
    let checks = others.map(|node| async move {
        let name = &node.name;
        match async { cx.site.machine(name)?.facts().await }.await {
            Ok(facts) if facts.kube.is_touched() => {
                Err(format!("{name} belongs to a cluster, so no new one is started"))
            }
            Err(_) if node.is_control_plane() => {
                Err(format!("{name} cannot be inspected, and may hold a cluster already"))
            }
            _ => Ok(()),
        }
    });
    try_join_all(checks).await.map(drop).map_err(Failure::new)
}

#[async_trait]
impl Step for Init {
    fn title(&self) -> &'static str {
        "starting the control plane"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let (joined, trouble) = tokio::join!(cx.has_joined(), unregistered(cx));
        if !joined? {
            return Ok(Inspection::of([
                file_change(&config_file(cx)?, None),
                Change::new("run kubeadm init"),
            ]));
        }
        let trouble = trouble.unwrap_or_else(|failure| Some(failure.message));
        Ok(trouble.map_or(Inspection::Done, |reason| {
            Inspection::Unknown(format!("wait for the API: {reason}"))
        }))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        if !cx.has_joined().await? {
            refuse_a_second_cluster(cx).await?;
            let config = config_file(cx)?;
            cx.machine.write_file(&config).await?;
            run(cx, "init", &String::from_utf8_lossy(&config.content)).await?;
            tokens::revoke_all(cx).await?;
        }
        await_registration(cx).await
    }
}
