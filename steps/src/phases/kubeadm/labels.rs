//! The node's labels and taints. Ones that the cluster file has never named are left alone.

use kubewright_model::Taint;
use serde::{Deserialize, Serialize};

use super::{
    config::{control_plane_taint, is_reserved},
    registration::live_node,
};
use crate::{framework::prelude::*, phases::settings::record::KubeletRecord};

/// The annotation that holds a node's `Managed`.
const NOTE: &str = "kubewright/managed";

pub(crate) struct Labels;

/// What came from the file, and so goes when the file drops it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Managed {
    labels: BTreeSet<String>,
    /// Each as `key:Effect`.
    taints: BTreeSet<String>,
    /// `runsWorkloads` has decided on the control plane's taint.
    runs_workloads: bool,
}

fn id(taint: &Taint) -> String {
    format!("{}:{}", taint.key, taint.effect)
}

/// kubectl's verb and its argument, in order. `patched` are the taints that the file's patches add.
fn commands(
    cluster: &Cluster,
    node: &Node,
    patched: Vec<Taint>,
    live: &LiveNode,
) -> Vec<(&'static str, String)> {
    let noted: Managed = live
        .annotations
        .get(NOTE)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    let mut taints = [node.taints.clone(), patched].concat();
    let wanted = Managed {
        labels: node.labels.keys().cloned().collect(),
        taints: taints.iter().map(id).collect(),
        runs_workloads: node.is_control_plane() && node.runs_workloads.is_some(),
    };
    let mut dropped = &noted.taints - &wanted.taints;
    let own = control_plane_taint();
    if (wanted.runs_workloads || noted.runs_workloads) && !taints.iter().any(|it| it.key == own.key)
    {
        match is_reserved(cluster, node) {
            true => taints.push(own),
            false => drop(dropped.insert(id(&own))),
        }
    }
    // Noted before it is set, so that a run which is cut short leaves nothing unaccounted for.
    let both = Managed {
        labels: &noted.labels | &wanted.labels,
        taints: &noted.taints | &wanted.taints,
        runs_workloads: noted.runs_workloads || wanted.runs_workloads,
    };
    let note = |managed: &Managed| ("annotate", format!("{NOTE}={}", json!(managed)));
    let mut commands = Vec::from_iter((both != noted).then(|| note(&both)));
    let labels = node.labels.iter().filter(|(key, value)| live.labels.get(*key) != Some(value));
    commands.extend(labels.map(|(key, value)| ("label", format!("{key}={value}"))));
    let taints = taints.iter().filter(|taint| !live.taints.contains(taint));
    commands.extend(taints.map(|it| ("taint", format!("{}={}:{}", it.key, it.value, it.effect))));
    let labels =
        noted.labels.difference(&wanted.labels).filter(|key| live.labels.contains_key(*key));
    commands.extend(labels.map(|key| ("label", format!("{key}-"))));
    let taints = live.taints.iter().map(id).filter(|id| dropped.contains(id));
    commands.extend(taints.map(|id| ("taint", format!("{id}-"))));
    commands.extend((both != wanted).then(|| note(&wanted)));
    commands
}

async fn due(cx: &Context<'_>) -> Outcome<Vec<(&'static str, String)>> {
    let live = live_node(cx).await.ok().flatten().unwrap_or_default();
    let mut patched = Vec::new();
    if cx.cluster.kubernetes.is_patched("taints") {
        let mut wish = KubeletRecord::wish_for_node(cx).await?;
        patched =
            serde_json::from_value(wish["nodeRegistration"]["taints"].take()).unwrap_or_default();
    }
    Ok(commands(cx.cluster, cx.node, patched, &live))
}

#[async_trait]
impl Step for Labels {
    const TITLE: &'static str = "setting labels and taints";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let (notes, due): (Vec<_>, Vec<_>) =
            due(cx).await?.into_iter().partition(|(verb, _)| *verb == "annotate");
        if due.is_empty() {
            return Ok(Inspection::unless(
                notes.is_empty(),
                "note which labels and taints are the file's",
            ));
        }
        Ok(Inspection::of(due.into_iter().map(|(verb, value)| match value.strip_suffix('-') {
            Some(name) => Change::new(format!("remove the {verb} {name}")),
            None if value.ends_with(":NoExecute") => {
                Change::new(format!("taint {value}, which evicts pods")).with_risk(Risk::Disruptive)
            }
            None => Change::new(format!("{verb} {value}")),
        })))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        for (verb, value) in due(cx).await? {
            let words = [verb, "--overwrite", "node", &cx.node.name, &value];
            cx.run_cx.api()?.run(&words, "", &cx.echo()).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::framework::run_context::fixture;

    fn changes(cluster: &Cluster, live: &LiveNode) -> Vec<String> {
        let commands = commands(cluster, &cluster.nodes[0], Vec::new(), live).into_iter();
        commands.filter(|(verb, _)| *verb != "annotate").map(|(_, value)| value).collect()
    }

    #[test]
    fn only_what_the_file_had_set_is_removed() {
        let taint = |key: &str| Taint { key: key.into(), ..control_plane_taint() };
        let live = LiveNode {
            labels: ["ours", "theirs"].map(|key| (key.into(), "1".into())).into(),
            taints: vec![taint("ours"), taint("theirs"), control_plane_taint()],
            annotations: [(
                NOTE.into(),
                r#"{"labels":["ours"],"taints":["ours:NoSchedule"]}"#.into(),
            )]
            .into(),
            ..LiveNode::default()
        };
        assert_eq!(changes(&fixture::fresh().0, &live), ["ours-", "ours:NoSchedule-"]);
    }

    #[test]
    fn a_control_planes_taint_follows_runs_workloads_and_is_otherwise_the_admins() {
        let (mut cluster, mut live) = (fixture::fresh().0, LiveNode::default());
        assert!(changes(&cluster, &live).is_empty());
        live.annotations.insert(NOTE.into(), r#"{"runsWorkloads":true}"#.into());
        assert_eq!(changes(&cluster, &live), ["node-role.kubernetes.io/control-plane=:NoSchedule"]);
        (cluster.nodes[0].runs_workloads, live.taints) = (Some(true), vec![control_plane_taint()]);
        assert_eq!(changes(&cluster, &live), ["node-role.kubernetes.io/control-plane:NoSchedule-"]);
    }
}
