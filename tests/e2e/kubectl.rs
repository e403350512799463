//! Asks the cluster, with kubectl on one of its control planes.

use std::time::Duration;

use anyhow::{Context, Result};
use kubewright_lab::Lab;
use serde_json::Value;

/// Long enough for a busy machine with two cores.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// An emulated node takes minutes to start its pods.
pub fn patience(lab: &Lab) -> Duration {
    if lab.options.vm { 4 * PATIENCE } else { PATIENCE }
}

/// Runs kubectl on a control plane; `args` is shell text.
pub fn kubectl(lab: &Lab, args: &str) -> Result<String> {
    let master = lab.masters().into_iter().find(|node| {
        node.try_sh("[ -e /etc/kubernetes/admin.conf ]").is_ok_and(|test| test.succeeded())
    });
    master.context("no control plane is running")?.sh(&format!(
        "kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 20s {args}"
    ))
}

pub fn kubectl_with_input(lab: &Lab, args: &str, input: &str) -> Result<String> {
    kubectl(lab, &format!("{args} <<'END_OF_INPUT'\n{input}\nEND_OF_INPUT"))
}

pub fn list(lab: &Lab, what: &str) -> Result<Vec<Value>> {
    let mut list: Value = serde_json::from_str(&kubectl(lab, &format!("get {what} -o json"))?)?;
    Ok(serde_json::from_value(list["items"].take())?)
}

pub fn is_ready(object: &Value) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}
