//! kubeadm's two ways to write extra flags: a mapping until v1beta3, and a list of names and values since.

use serde_json::{Value, json};

/// Rewrites every set of extra flags in a document, in the way that the kubeadm API `version` wants.
pub(crate) fn for_version(document: &mut Value, version: &str) {
    for (key, value) in document.as_object_mut().into_iter().flatten() {
        if !["extraArgs", "kubeletExtraArgs"].contains(&key.as_str()) {
            for_version(value, version);
        } else if let Some(pairs) = pairs(value) {
            *value = match version.ends_with("v1beta3") {
                true => pairs.into_iter().collect(),
                false => list(pairs),
            };
        }
    }
}

pub(crate) fn listed(mut document: Value) -> Value {
    for_version(&mut document, "v1beta4");
    document
}

pub(crate) fn list(pairs: impl IntoIterator<Item = (String, String)>) -> Value {
    pairs.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

/// Names and values. None for any other shape, which is left for kubeadm to refuse.
pub(crate) fn pairs(flags: &Value) -> Option<Vec<(String, String)>> {
    // YAML reads `2` and `true` as what they look like, and kubeadm wants text.
    let text = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    };
    match flags {
        Value::Object(flags) => {
            flags.iter().map(|(name, value)| Some((name.clone(), text(value)?))).collect()
        }
        Value::Array(flags) => {
            flags.iter().map(|flag| text(&flag["name"]).zip(text(&flag["value"]))).collect()
        }
        _ => None,
    }
}

/// The value that a set of flags gives to this one.
pub(crate) fn value_of(flags: &Value, name: &str) -> Option<String> {
    pairs(flags)?.into_iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_form_serves_either_version() {
        let mapped = json!({ "etcd": { "local": { "extraArgs": { "v": 2 } } } });
        let mut document = listed(mapped);
        assert_eq!(document["etcd"]["local"]["extraArgs"], json!([{ "name": "v", "value": "2" }]));
        for_version(&mut document, "kubeadm.k8s.io/v1beta3");
        assert_eq!(document["etcd"]["local"]["extraArgs"], json!({ "v": "2" }));
    }
}
