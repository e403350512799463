//! Whether the scheduler could put a pod on a node: taints, selectors, affinities and requests.

use kubewright_model::Taint;
use kubewright_node::api::objects::{
    Node, NodeAffinity, Pod, Requirement, SelectorTerm, Toleration,
};

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let agrees = |own: &String, its: &String| own.is_empty() || own == its;
    agrees(&toleration.key, &taint.key)
        && agrees(&toleration.effect, &taint.effect)
        && (toleration.operator == "Exists" || toleration.value == taint.value)
}

fn meets(requirement: &Requirement, actual: Option<&String>) -> bool {
    let is_listed = actual.is_some_and(|actual| requirement.values.contains(actual));
    let number = |text: Option<&String>| text?.parse::<i64>().ok();
    let order =
        number(actual).zip(number(requirement.values.first())).map(|(own, it)| own.cmp(&it));
    match requirement.operator.as_str() {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => actual.is_some(),
        "DoesNotExist" => actual.is_none(),
        "Gt" => order.is_some_and(|order| order.is_gt()),
        _ => order.is_some_and(|order| order.is_lt()),
    }
}

pub(super) fn is_selected(Node { metadata, .. }: &Node, affinity: &NodeAffinity) -> bool {
    let holds = |term: &SelectorTerm| {
        term.match_expressions.iter().all(|it| meets(it, metadata.labels.get(&it.key)))
            && term.match_fields.iter().all(|it| meets(it, Some(&metadata.name)))
    };
    affinity.required.as_ref().is_none_or(|selector| selector.node_selector_terms.iter().any(holds))
}

/// Whether `node` takes new pods, and this one's tolerations and selectors allow it there.
pub(super) fn admits(node: &Node, Pod { spec, .. }: &Pod) -> bool {
    let is_tolerated = |taint: &Taint| {
        taint.effect == "PreferNoSchedule" || spec.tolerations.iter().any(|it| tolerates(it, taint))
    };
    node.is_ready()
        && !node.spec.unschedulable
        && node.spec.taints.iter().all(is_tolerated)
        && spec
            .node_selector
            .iter()
            .all(|(key, value)| node.metadata.labels.get(key) == Some(value))
        && is_selected(node, &spec.affinity.node_affinity)
}

/// Such as `250m` or `2Gi`.
pub(super) fn quantity(text: &str) -> f64 {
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
pub(super) fn requests(pod: &Pod) -> impl Iterator<Item = (&str, f64)> {
    let all = pod.spec.containers.iter().flat_map(|container| &container.resources.requests);
    all.map(|(name, amount)| (name.as_str(), quantity(amount))).chain([("pods", 1.0)])
}
