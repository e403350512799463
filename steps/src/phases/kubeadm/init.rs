//! Starts the cluster, once. On a cluster that exists, this only waits for its API.

use super::{command::run, config, registration::live_node, tokens};
use crate::{
    framework::{desired::file_change, prelude::*},
    phases::{security::protections::Protections, settings::newcomer},
};

pub(crate) struct Init;

fn config_file(cx: &Context<'_>) -> Outcome<File> {
    let mut cluster = cx.cluster.clone();
    let protections = Protections::of_new(&cluster).patches(&cluster);
    cluster.kubernetes.patches.splice(..0, protections);
    let text = config::init(&cluster, &cx.run_cx.survey, cx.node)?;
    Ok(File::new(config::INIT_FILE, text).mode(0o600).shared())
}

/// Preflight refuses these too, but a retry may come long after it, and a second cluster cannot be undone.
async fn refuse_a_second_cluster(cx: &Context<'_>) -> Outcome {
    let others = cx.cluster.nodes.iter().filter(|node| node.name != cx.node.name);
    let checks = others.map(|node| async move {
        let name = &node.name;
        match async { cx.run_cx.machine(name)?.facts().await }.await {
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

/// Why others cannot join yet. The controller manager takes seconds more to start work, which their joins overlap.
async fn not_open(cx: &Context<'_>) -> Outcome<Option<String>> {
    let Some(node) = live_node(cx).await? else {
        return Ok(Some("the cluster does not list it".to_owned()));
    };
    let is_managed =
        node.pod_range.is_some() || cx.machine.reach("127.0.0.1", 10257).await? == Reach::Open;
    Ok((!is_managed).then(|| "it has no pod range yet".to_owned()))
}

#[async_trait]
impl Step for Init {
    const TITLE: &'static str = "starting the control plane";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let (joined, problem) = tokio::join!(cx.has_joined(), not_open(cx));
        if !joined? {
            return Ok(Inspection::of([
                file_change(&config_file(cx)?, None),
                Change::new("run kubeadm init"),
            ]));
        }
        Ok(pending("wait for the API", problem))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        if !cx.has_joined().await? {
            refuse_a_second_cluster(cx).await?;
            let config = config_file(cx)?;
            tokio::try_join!(cx.machine.write_file(&config), newcomer::prepare_first(cx))?;
            run(cx, "init", &String::from_utf8_lossy(&config.content)).await?;
            tokens::revoke_all(cx).await?;
        }
        cx.wait("the node to register", Duration::from_secs(240), || not_open(cx)).await
    }
}
