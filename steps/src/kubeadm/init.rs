//! Starts the cluster, once. On a cluster that exists, this only waits for its API.

use async_trait::async_trait;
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

/// Preflight refuses these too. They are checked again here because a second cluster cannot be undone.
fn refuse_a_second_cluster(cx: &Context<'_>) -> Outcome {
    let facts = &cx.site.survey.facts;
    if let Some(unseen) = cx.cluster.control_planes().find(|node| !facts.contains_key(&node.name)) {
        return Err(Failure::new(format!(
            "{} could not be inspected, and may hold a cluster already",
            unseen.name
        )));
    }
    match facts.iter().find(|(name, facts)| **name != cx.node.name && facts.kube.is_touched()) {
        Some((member, _)) => {
            Err(Failure::new(format!("{member} belongs to a cluster, so no new one is started")))
        }
        None => Ok(()),
    }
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
            refuse_a_second_cluster(cx)?;
            let config = config_file(cx)?;
            cx.machine.write_file(&config).await?;
            run(cx, "init", &String::from_utf8_lossy(&config.content)).await?;
            tokens::revoke_all(cx).await?;
        }
        await_registration(cx).await
    }
}
