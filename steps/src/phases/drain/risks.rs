//! What a drain would cost, worked out before any pod is evicted.

use kubewright_node::api::objects::{Node, PersistentVolume, Pod};

use super::placement::{admits, is_selected, quantity, requests};
use crate::framework::prelude::*;

const MOST_NAMED: usize = 8;

/// Each a list of `NAMESPACE/NAME`.
#[derive(Debug, Default, PartialEq)]
pub struct DrainRisks {
    unmanaged: Vec<String>,
    with_data: Vec<String>,
    stranded: Vec<String>,
}

/// What is left on a node, by resource.
type Room<'a> = BTreeMap<&'a str, f64>;

fn is_evicted(Pod { metadata, .. }: &Pod) -> bool {
    let is_resident =
        metadata.owner_references.iter().any(|it| it.kind == "DaemonSet" || it.kind == "Node");
    !is_resident && metadata.deletion_timestamp.is_none()
}

fn after<'a>(room: &Room<'a>, pod: &'a Pod) -> Room<'a> {
    let mut room = room.clone();
    requests(pod).for_each(|(name, amount)| *room.entry(name).or_default() -= amount);
    room
}

/// `pods` are all that have not ended.
fn judge(
    leaving: &[&str],
    nodes: &[Node],
    pods: &[Pod],
    volumes: &[PersistentVolume],
) -> DrainRisks {
    let mut others: Vec<(&Node, Room)> = Vec::new();
    for node in nodes.iter().filter(|node| !leaving.contains(&&*node.metadata.name)) {
        let room = node
            .status
            .allocatable
            .iter()
            .map(|(name, amount)| (&**name, quantity(amount)))
            .collect();
        let own = pods.iter().filter(|pod| pod.spec.node_name == node.metadata.name);
        others.push((node, own.fold(room, |room, pod| after(&room, pod))));
    }
    let mut risks = DrainRisks::default();
    for pod in pods.iter().filter(|pod| leaving.contains(&&*pod.spec.node_name) && is_evicted(pod))
    {
        let (metadata, mounts) = (&pod.metadata, &pod.spec.volumes);
        let name = format!("{}/{}", metadata.namespace, metadata.name);
        if mounts.iter().any(|volume| volume.empty_dir.is_some()) {
            risks.with_data.push(name.clone());
        }
        if !metadata.owner_references.iter().any(|owner| owner.controller) {
            risks.unmanaged.push(name);
            continue;
        }
        let is_mounted = |volume: &&PersistentVolume| {
            let (claim, claims) =
                (&volume.spec.claim_ref, mounts.iter().flat_map(|it| &it.persistent_volume_claim));
            claim.namespace == metadata.namespace
                && claims.clone().any(|it| it.claim_name == claim.name)
        };
        let can_take = |node: &Node, room: &Room| {
            let left = after(room, pod);
            admits(node, pod)
                && volumes
                    .iter()
                    .filter(is_mounted)
                    .all(|it| is_selected(node, &it.spec.node_affinity))
                && requests(pod).all(|(name, _)| left[name] > -1e-6)
        };
        match others.iter_mut().find(|(node, room)| can_take(node, room)) {
            Some((_, room)) => *room = after(room, pod),
            None => risks.stranded.push(name),
        }
    }
    risks
}

fn sentence(what: &str, pods: &[String]) -> Option<String> {
    let more = pods.len().checked_sub(MOST_NAMED + 1).map(|more| format!(" and {} more", more + 1));
    let named = pods[..pods.len().min(MOST_NAMED)].join(", ");
    pods.first().map(|_| format!("{what}: {named}{}", more.unwrap_or_default()))
}

impl DrainRisks {
    /// For each group of nodes in turn, as if it alone were drained.
    pub async fn of(run_cx: &RunContext, groups: &[Vec<&str>]) -> Result<Self, Failure> {
        let api = run_cx.api()?;
        let (nodes, pods, volumes) = tokio::try_join!(
            api.list("/api/v1/nodes"),
            api.list("/api/v1/pods?fieldSelector=status.phase!%3DSucceeded,status.phase!%3DFailed"),
            api.list("/api/v1/persistentvolumes")
        )?;
        let mut all = Self::default();
        for risks in groups.iter().map(|leaving| judge(leaving, &nodes, &pods, &volumes)) {
            all.unmanaged.extend(risks.unmanaged);
            all.with_data.extend(risks.with_data);
            all.stranded.extend(risks.stranded);
        }
        Ok(all)
    }

    /// What would not come back, even if the node did.
    pub fn losses(&self) -> Vec<String> {
        let unmanaged = sentence("pods that nothing would start again", &self.unmanaged);
        unmanaged
            .into_iter()
            .chain(sentence("pods whose emptyDir data would be lost", &self.with_data))
            .collect()
    }

    pub fn stranded(&self) -> Option<String> {
        sentence("pods that have nowhere to go", &self.stranded)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn node(name: &str, taints: Value) -> Node {
        from_value(json!({
            "metadata": { "name": name, "labels": { "host": name } },
            "spec": { "taints": taints },
            "status": {
                "conditions": [{ "type": "Ready", "status": "True" }],
                "allocatable": { "cpu": "2", "memory": "4Gi", "pods": "110" },
            },
        }))
        .unwrap()
    }

    fn pod(name: &str, owner: &str, mut spec: Value) -> Pod {
        spec["nodeName"] = json!("w1");
        let owners = if owner.is_empty() {
            json!([])
        } else {
            json!([{ "kind": owner, "controller": true }])
        };
        from_value(json!({ "metadata": { "namespace": "a", "name": name, "ownerReferences": owners }, "spec": spec })).unwrap()
    }

    #[test]
    fn only_a_pod_that_tolerates_the_control_plane_survives_the_last_worker() {
        let nodes =
            [node("m1", json!([{ "key": "cp", "effect": "NoSchedule" }])), node("w1", json!([]))];
        let pods = [
            pod("web", "ReplicaSet", json!({})),
            pod(
                "dns",
                "ReplicaSet",
                json!({ "tolerations": [{ "key": "cp", "effect": "NoSchedule" }] }),
            ),
            pod("proxy", "DaemonSet", json!({ "volumes": [{ "emptyDir": {} }] })),
        ];
        let expected = DrainRisks { stranded: vec!["a/web".into()], ..DrainRisks::default() };
        assert_eq!(judge(&["w1"], &nodes, &pods, &[]), expected);
    }

    #[test]
    fn selectors_local_volumes_and_requests_tie_a_pod_down_and_data_is_named() {
        let nodes = [node("w1", json!([])), node("w2", json!([]))];
        let big = json!({ "containers": [{ "resources": { "requests": { "memory": "2560Mi", "cpu": "500m" } } }] });
        let pods = [
            pod("big-1", "ReplicaSet", big.clone()),
            pod("big-2", "ReplicaSet", big),
            pod("pinned", "ReplicaSet", json!({ "nodeSelector": { "host": "w1" } })),
            pod(
                "db",
                "StatefulSet",
                json!({ "volumes": [{ "persistentVolumeClaim": { "claimName": "c" } }] }),
            ),
            pod("cache", "ReplicaSet", json!({ "volumes": [{ "emptyDir": {} }] })),
            pod("bare", "", json!({})),
        ];
        let term =
            json!({ "matchExpressions": [{ "key": "host", "operator": "In", "values": ["w1"] }] });
        let volume = json!({ "spec": {
            "claimRef": { "namespace": "a", "name": "c" },
            "nodeAffinity": { "required": { "nodeSelectorTerms": [term] } },
        } });
        let risks = judge(&["w1"], &nodes, &pods, &[from_value(volume).unwrap()]);
        assert_eq!(risks.stranded, ["a/big-2", "a/pinned", "a/db"]);
        assert_eq!(
            (risks.with_data, risks.unmanaged),
            (vec!["a/cache".to_owned()], vec!["a/bare".to_owned()])
        );
    }
}
