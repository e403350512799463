//! What a drain would cost, worked out before any pod is evicted.

use std::collections::BTreeMap;

use kubewright_model::Failure;
use kubewright_node::kube::text;
use serde_json::Value;

use super::placement::{admits, is_selected, items, quantity, requests};
use crate::framework::run_context::RunContext;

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

fn is_evicted(pod: &Value) -> bool {
    let is_resident = |owner: &Value| owner["kind"] == "DaemonSet" || owner["kind"] == "Node";
    !items(&pod["metadata"]["ownerReferences"]).iter().any(is_resident)
        && pod["metadata"]["deletionTimestamp"].is_null()
}

fn after<'a>(room: &Room<'a>, pod: &'a Value) -> Room<'a> {
    let mut room = room.clone();
    requests(pod).for_each(|(name, amount)| *room.entry(name).or_default() -= amount);
    room
}

/// `pods` are all that have not ended.
fn judge(leaving: &[&str], nodes: &[Value], pods: &[Value], volumes: &[Value]) -> DrainRisks {
    let is_leaving = |name: &Value| name.as_str().is_some_and(|name| leaving.contains(&name));
    let mut others: Vec<(&Value, Room)> = Vec::new();
    for node in nodes.iter().filter(|node| !is_leaving(&node["metadata"]["name"])) {
        let all = node["status"]["allocatable"].as_object().into_iter().flatten();
        let room = all.map(|(name, amount)| (name.as_str(), quantity(amount))).collect();
        let own = pods.iter().filter(|pod| pod["spec"]["nodeName"] == node["metadata"]["name"]);
        others.push((node, own.fold(room, |room, pod| after(&room, pod))));
    }
    let mut risks = DrainRisks::default();
    for pod in pods.iter().filter(|pod| is_leaving(&pod["spec"]["nodeName"]) && is_evicted(pod)) {
        let (metadata, mounts) = (&pod["metadata"], items(&pod["spec"]["volumes"]));
        let name = format!("{}/{}", text(&metadata["namespace"]), text(&metadata["name"]));
        if mounts.iter().any(|volume| !volume["emptyDir"].is_null()) {
            risks.with_data.push(name.clone());
        }
        if !items(&metadata["ownerReferences"]).iter().any(|owner| owner["controller"] == true) {
            risks.unmanaged.push(name);
            continue;
        }
        let is_mounted = |volume: &&Value| {
            let claim = &volume["spec"]["claimRef"];
            claim["namespace"] == metadata["namespace"]
                && mounts.iter().any(|it| it["persistentVolumeClaim"]["claimName"] == claim["name"])
        };
        let can_take = |node: &Value, room: &Room| {
            let left = after(room, pod);
            let reaches =
                |volume: &Value| is_selected(node, &volume["spec"]["nodeAffinity"]["required"]);
            admits(node, pod)
                && volumes.iter().filter(is_mounted).all(reaches)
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
    use serde_json::json;

    use super::*;

    fn node(name: &str, taints: Value) -> Value {
        json!({
            "metadata": { "name": name, "labels": { "host": name } },
            "spec": { "taints": taints },
            "status": {
                "conditions": [{ "type": "Ready", "status": "True" }],
                "allocatable": { "cpu": "2", "memory": "4Gi", "pods": "110" },
            },
        })
    }

    fn pod(name: &str, owner: &str, mut spec: Value) -> Value {
        spec["nodeName"] = json!("w1");
        let owners = if owner.is_empty() {
            json!([])
        } else {
            json!([{ "kind": owner, "controller": true }])
        };
        json!({ "metadata": { "namespace": "a", "name": name, "ownerReferences": owners }, "spec": spec })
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
        let risks = judge(&["w1"], &nodes, &pods, &[volume]);
        assert_eq!(risks.stranded, ["a/big-2", "a/pinned", "a/db"]);
        assert_eq!(
            (risks.with_data, risks.unmanaged),
            (vec!["a/cache".to_owned()], vec!["a/bare".to_owned()])
        );
    }
}
