//! The node is Ready, and what ran on it before its drain runs again.

use kubewright_node::api::objects::Pod;

use crate::{framework::prelude::*, phases::drain::node_named};

/// The workloads that were well on the node before its last drain, one on each line.
const NOTE: &str = "/var/lib/kubewright/workloads";

/// What a pod and its replacements have in common. None for a pod that need not come back.
fn workload(Pod { metadata, .. }: &Pod) -> Option<String> {
    let owner = metadata.owner_references.iter().find(|owner| owner.controller)?;
    let name = match owner.kind.as_str() {
        "Job" => return None,
        "Node" => &metadata.name,
        _ => &owner.name,
    };
    Some(format!("{}/{}/{name}", metadata.namespace, owner.kind))
}

/// Those of this node, or with an empty name those that have none. Without the ones that have ended or are ending.
async fn pods_of(cx: &Context<'_>, node: &str) -> Outcome<Vec<Pod>> {
    let fields = format!("spec.nodeName%3D{node},status.phase!%3DSucceeded,status.phase!%3DFailed");
    let mut pods: Vec<Pod> =
        cx.run_cx.api()?.list(&format!("/api/v1/pods?fieldSelector={fields}")).await?;
    pods.retain(|pod| pod.spec.node_name == node && pod.metadata.deletion_timestamp.is_none());
    Ok(pods)
}

/// A workload that was ill already is not the node's fault, and must not hold up the others.
fn well(pods: &[Pod]) -> BTreeSet<String> {
    let with = |is_ready| pods.iter().filter(move |pod| pod.is_ready() == is_ready);
    let [ready, ill] = [true, false].map(|it| BTreeSet::from_iter(with(it).filter_map(workload)));
    &ready - &ill
}

pub(super) async fn note_running(cx: &Context<'_>) -> Outcome {
    let (own, unplaced) = tokio::try_join!(pods_of(cx, &cx.node.name), pods_of(cx, ""))?;
    let lines = String::from_iter(well(&[own, unplaced].concat()).into_iter().map(|it| it + "\n"));
    cx.machine.write_file(&File::new(NOTE, lines).shared()).await
}

/// The API goes on calling a pod Ready for a while after its node has stopped it, so its containers must be `running`.
fn runs(pod: &Pod, running: &[String]) -> bool {
    let mut ready = pod.status.container_statuses.iter().filter(|container| container.ready);
    pod.is_ready()
        && ready.all(|it| running.iter().any(|id| it.container_id == format!("containerd://{id}")))
}

fn laggards(pods: &[Pod], noted: &str, running: &[String]) -> Vec<String> {
    // The next drain may take the only other pod of cluster DNS.
    let matters = |pod: &&Pod| {
        workload(pod).is_some_and(|workload| noted.lines().any(|line| line == workload))
            || pod.metadata.labels.get("k8s-app").is_some_and(|app| app == "kube-dns")
                && !pod.spec.node_name.is_empty()
    };
    let late = pods.iter().filter(matters).filter(|pod| !runs(pod, running));
    late.map(|pod| format!("{}/{}", pod.metadata.namespace, pod.metadata.name)).collect()
}

pub(crate) struct PodsRun;

#[async_trait]
impl Check for PodsRun {
    const TITLE: &'static str = "waiting for the node's pods";
    const GOAL: &'static str = "the node to be Ready and its pods to run";
    const LIMIT: Duration = Duration::from_secs(600);

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        if !cx.machine.unit("kubelet", &[]).await?.active {
            return Ok(Some("the kubelet is not running".to_owned()));
        }
        let Some(node) = node_named(cx, &cx.node.name).await? else {
            return Ok(Some("the cluster does not list it".to_owned()));
        };
        // Until the admin has brought a pod network, no node is ever Ready.
        let mut before = cx.run_cx.survey.live.iter().flat_map(|live| &live.nodes);
        if !node.ready && (cx.cluster.network.cni != Cni::None || before.any(|it| it.ready)) {
            return Ok(Some(format!("it is not Ready: {}", node.message)));
        }
        let (mut pods, noted, running) = tokio::try_join!(
            pods_of(cx, &cx.node.name),
            cx.machine.read_text(NOTE),
            cx.machine.running_containers()
        )?;
        // Pods that had nowhere else to go come back once the cordon is lifted.
        if !node.cordoned {
            pods.extend(pods_of(cx, "").await?);
        }
        let late = laggards(&pods, &noted.unwrap_or_default(), &running);
        Ok((!late.is_empty()).then(|| format!("not ready: {}", late.join(", "))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `container` is the id of its one container, or empty if it is not Ready.
    fn pod(name: &str, (kind, owner): (&str, &str), container: &str) -> Pod {
        let is_ready = !container.is_empty();
        let owners = json!([{ "kind": kind, "name": owner, "controller": true }]);
        serde_json::from_value(json!({
            "metadata": { "namespace": "a", "name": name, "ownerReferences": owners },
            "status": {
                "conditions": [{ "type": "Ready", "status": if is_ready { "True" } else { "False" } }],
                "containerStatuses": [{ "containerID": format!("containerd://{container}"), "ready": is_ready }],
            },
        }))
        .unwrap()
    }

    #[test]
    fn what_was_well_must_run_again_and_a_stale_status_does_not_count() {
        let (proxy, agent, db) =
            (("DaemonSet", "proxy"), ("DaemonSet", "agent"), ("StatefulSet", "db"));
        let before = [
            pod("proxy-a", proxy, "1"),
            pod("agent-a", agent, ""),
            pod("db-0", db, "2"),
            pod("etcd-m1", ("Node", "m1"), "3"),
            pod("report-a", ("Job", "report"), "4"),
        ];
        let noted = Vec::from_iter(well(&before)).join("\n");
        assert_eq!(laggards(&before, &noted, &[]), ["a/proxy-a", "a/db-0", "a/etcd-m1"]);
        let after = [pod("proxy-b", proxy, "5"), pod("agent-a", agent, ""), pod("db-0", db, "")];
        assert_eq!(laggards(&after, &noted, &["5".into()]), ["a/db-0"]);
    }
}
