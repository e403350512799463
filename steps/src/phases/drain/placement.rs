//! Whether the scheduler could put a pod on a node: taints, selectors, affinities and requests.

use serde_json::Value;

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let text = |of: &Value, key: &str| of[key].as_str().unwrap_or_default().to_owned();
    let agrees = |key: &str| text(toleration, key).is_empty() || toleration[key] == taint[key];
    let has_value =
        toleration["operator"] == "Exists" || text(toleration, "value") == text(taint, "value");
    agrees("key") && agrees("effect") && has_value
}

fn meets(requirement: &Value, actual: &Value) -> bool {
    let is_listed = items(&requirement["values"]).contains(actual);
    let number = |value: &Value| value.as_str()?.parse::<i64>().ok();
    let order = number(actual).zip(number(&requirement["values"][0])).map(|(own, it)| own.cmp(&it));
    match requirement["operator"].as_str().unwrap_or_default() {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => !actual.is_null(),
        "DoesNotExist" => actual.is_null(),
        "Gt" => order.is_some_and(|order| order.is_gt()),
        _ => order.is_some_and(|order| order.is_lt()),
    }
}

/// `selector` is a NodeSelector, or null for none.
pub(super) fn is_selected(node: &Value, selector: &Value) -> bool {
    let metadata = &node["metadata"];
    let holds = |term: &Value| {
        let label = |it: &Value| &metadata["labels"][it["key"].as_str().unwrap_or_default()];
        items(&term["matchExpressions"]).iter().all(|it| meets(it, label(it)))
            && items(&term["matchFields"]).iter().all(|it| meets(it, &metadata["name"]))
    };
    selector.is_null() || items(&selector["nodeSelectorTerms"]).iter().any(holds)
}

/// Whether `node` takes new pods, and this one's taints and selectors allow it there.
pub(super) fn admits(node: &Value, pod: &Value) -> bool {
    let spec = &pod["spec"];
    let is_tolerated = |taint: &Value| {
        taint["effect"] == "PreferNoSchedule"
            || items(&spec["tolerations"]).iter().any(|toleration| tolerates(toleration, taint))
    };
    let mut wanted = spec["nodeSelector"].as_object().into_iter().flatten();
    let affinity =
        &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    kubewright_node::kube::condition(node, "Ready")["status"] == "True"
        && node["spec"]["unschedulable"] != true
        && items(&node["spec"]["taints"]).iter().all(is_tolerated)
        && wanted.all(|(key, value)| node["metadata"]["labels"][key] == *value)
        && is_selected(node, affinity)
}

/// Such as `250m` or `2Gi`.
pub(super) fn quantity(value: &Value) -> f64 {
    let text = value.as_str().unwrap_or_default();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = &text[number.len()..];
    let power =
        "KMGTPE".find(unit.trim_end_matches('i').to_uppercase().as_str()).map(|at| at as i32 + 1);
    let factor = match (unit, power) {
        ("m", _) => 0.001,
        ("", _) | (_, None) => 1.0,
        (_, Some(power)) => if unit.ends_with('i') { 1024_f64 } else { 1000.0 }.powi(power),
    };
    number.parse().unwrap_or(0.0) * factor
}

/// What the pod asks for, by resource.
pub(super) fn requests(pod: &Value) -> impl Iterator<Item = (&str, f64)> {
    let containers = items(&pod["spec"]["containers"]).iter();
    let lists = containers.filter_map(|container| container["resources"]["requests"].as_object());
    lists.flatten().map(|(name, amount)| (name.as_str(), quantity(amount))).chain([("pods", 1.0)])
}
