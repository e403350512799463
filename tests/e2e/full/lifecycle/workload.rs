//! What the cluster carries: a Deployment under a disruption budget, Secrets, and a mounted volume.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
};

use anyhow::{Result, ensure};
use kubewright_lab::{Lab, Node, wait_until};
use serde_json::{Value, json};

use crate::{
    kubectl::{PATIENCE, kubectl, kubectl_with_input, list},
    pods::busybox_image,
};

pub const VOLUME: &str = "/srv/volume";

fn pod(lab: &Lab, key: &str, value: Value) -> Value {
    let container = json!({ "name": "web", "image": busybox_image(lab), "args": ["httpd", "-f", "-p", "8080"] });
    let tolerations =
        json!([{ "key": "node-role.kubernetes.io/control-plane", "operator": "Exists" }]);
    let mut spec = json!({ "containers": [container], "tolerations": tolerations, "terminationGracePeriodSeconds": 1 });
    spec[key] = value;
    spec
}

fn apply(lab: &Lab, items: impl IntoIterator<Item = Value>) -> Result<()> {
    let items: Vec<Value> = items.into_iter().collect();
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": items });
    kubectl_with_input(lab, "apply --server-side -f -", &list.to_string()).map(drop)
}

/// Two replicas, of which one must stay. Tied to a node, they can go nowhere else.
pub fn deploy(lab: &Lab, only_on: Option<Node>) -> Result<()> {
    let (name, labels) = (json!({ "name": "web" }), json!({ "app": "web" }));
    let place = only_on.map(|node| json!({ "kubernetes.io/hostname": node.to_string() }));
    let template =
        json!({ "metadata": { "labels": labels }, "spec": pod(lab, "nodeSelector", json!(place)) });
    let deployment =
        json!({ "replicas": 2, "selector": { "matchLabels": labels }, "template": template });
    let budget = json!({ "minAvailable": 1, "selector": { "matchLabels": labels } });
    apply(
        lab,
        [
            json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": name, "spec": deployment }),
            json!({ "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": name, "spec": budget }),
        ],
    )?;
    wait_until_deployed(lab)
}

pub fn ready_replicas(lab: &Lab) -> Result<u32> {
    Ok(kubectl(lab, "get deployment web -o jsonpath={.status.readyReplicas}")?.parse().unwrap_or(0))
}

pub fn wait_until_deployed(lab: &Lab) -> Result<()> {
    wait_until("both replicas are ready", PATIENCE, || {
        ensure!(ready_replicas(lab)? == 2, "{}", kubectl(lab, "get pods -o wide")?);
        Ok(())
    })
}

/// A pod with no controller, which mounts a local volume that holds one file.
pub fn mount_volume(lab: &Lab, node: Node) -> Result<()> {
    node.write(&format!("{VOLUME}/precious"), "kept")?;
    let term =
        json!({ "key": "kubernetes.io/hostname", "operator": "In", "values": [node.to_string()] });
    let (name, size, modes) =
        (json!({ "name": "keeper" }), json!({ "storage": "1Mi" }), ["ReadWriteOnce"]);
    let volume = json!({
        "capacity": size, "accessModes": modes, "local": { "path": VOLUME },
        "nodeAffinity": { "required": { "nodeSelectorTerms": [{ "matchExpressions": [term] }] } },
    });
    let claim =
        json!({ "accessModes": modes, "resources": { "requests": size }, "volumeName": "keeper" });
    let mut spec = pod(
        lab,
        "volumes",
        json!([{ "name": "v", "persistentVolumeClaim": { "claimName": "keeper" } }]),
    );
    spec["containers"][0]["volumeMounts"] = json!([{ "name": "v", "mountPath": "/v" }]);
    let object =
        |(kind, spec)| json!({ "apiVersion": "v1", "kind": kind, "metadata": name, "spec": spec });
    apply(
        lab,
        [("PersistentVolume", volume), ("PersistentVolumeClaim", claim), ("Pod", spec)].map(object),
    )?;
    wait_until("the volume is mounted", PATIENCE, || {
        node.sh("cat /var/lib/kubelet/pods/*/volumes/*/keeper/precious")
    })
    .map(drop)
}

/// One pod with an emptyDir.
pub fn run_with_scratch_data(lab: &Lab, node: Node) -> Result<()> {
    let labels = json!({ "app": "scratch" });
    let mut spec = pod(lab, "volumes", json!([{ "name": "v", "emptyDir": {} }]));
    spec["nodeSelector"] = json!({ "kubernetes.io/hostname": node.to_string() });
    let template = json!({ "metadata": { "labels": labels }, "spec": spec });
    let spec = json!({ "selector": { "matchLabels": labels }, "template": template });
    let name = json!({ "name": "scratch" });
    apply(
        lab,
        [json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": name, "spec": spec })],
    )?;
    wait_until("it runs", PATIENCE, || {
        kubectl(lab, "rollout status deployment scratch --timeout=10s")
    })
    .map(drop)
}

pub fn make_secrets(lab: &Lab, count: usize) -> Result<()> {
    let random = RandomState::new();
    let secret = |number: usize| {
        let value = format!("{:x}", random.hash_one(number));
        let metadata = json!({ "name": format!("secret-{number}") });
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": { "value": value } })
    };
    let numbers: Vec<usize> = (0..count).collect();
    numbers.chunks(250).try_for_each(|chunk| apply(lab, chunk.iter().copied().map(secret)))
}

pub fn secrets(lab: &Lab) -> Result<BTreeMap<String, Value>> {
    let entry = |secret: Value| (secret["metadata"]["name"].to_string(), secret["data"].clone());
    Ok(list(lab, "secrets")?.into_iter().map(entry).collect())
}
