//! Three-way merges, which change what kubewright has a say in and leave the rest as it is.

use serde_json::{Value, json};

use crate::phases::kubeadm::static_pods::items;

/// Lists to which several parties add. Any other is one value.
const SETS: [&str; 7] = [
    "certSANs",
    "extraArgs",
    "extraVolumes",
    "extraEnvs",
    "kubeletExtraArgs",
    "serverCertSANs",
    "peerCertSANs",
];

/// Whether `found` says what `wish` does, perhaps as kubeadm rewrites it.
fn is_met(wish: &Value, found: &Value) -> bool {
    match (wish, found) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .all(|(key, wish)| is_met(wish, &found[key]) || is_dropped(wish, &found[key])),
        (Value::Array(wishes), Value::Array(found)) => {
            wishes.len() == found.len() && wishes.iter().zip(found).all(|(a, b)| is_met(a, b))
        }
        (Value::String(wish), Value::String(found)) => {
            let duration = |text: &str| text.parse::<jiff::SignedDuration>().ok();
            wish == found || duration(wish).is_some() && duration(wish) == duration(found)
        }
        _ => wish == found || wish.is_number() && wish.as_f64() == found.as_f64(),
    }
}

/// kubeadm leaves most empty values out when it writes a document.
fn is_dropped(wish: &Value, found: &Value) -> bool {
    found.is_null()
        && (*wish == false
            || *wish == 0
            || *wish == ""
            || wish.as_array().is_some_and(Vec::is_empty))
}

/// What tells an item of a list from the others: a flag's name, a volume's, or the text itself.
fn name_of(item: &Value) -> &str {
    let text = item["name"].as_str().or(item.as_str()).unwrap_or_default();
    text.split('=').next().unwrap_or_default()
}

fn named(list: &Value, name: &str) -> Value {
    items(list).iter().filter(|item| name_of(item) == name).cloned().collect()
}

/// `found`, with `change` made to each key that either of the two has. Null takes a key out.
fn by_key(found: &Value, [old, new]: [&Value; 2], change: impl Fn(&str) -> Value) -> Value {
    let mut fields = found.as_object().cloned().unwrap_or_default();
    for key in [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys())
    {
        match change(key) {
            value if value == found[key] => None,
            Value::Null => fields.shift_remove(key),
            value => fields.insert(key.clone(), value),
        };
    }
    if fields.is_empty() && found.is_null() { Value::Null } else { Value::Object(fields) }
}

/// As `by_key`, for a list. `change` gives all the items of one name.
fn by_name(found: &Value, [old, new]: [&Value; 2], change: impl Fn(&str) -> Value) -> Value {
    let mut list = items(found).to_vec();
    for name in items(old).iter().chain(items(new)).map(name_of) {
        let changed = change(name);
        if changed != named(found, name) {
            let place = list.iter().position(|item| name_of(item) == name).unwrap_or(list.len());
            list.retain(|item| name_of(item) != name);
            list.splice(place..place, items(&changed).iter().cloned());
        }
    }
    if list.is_empty() && list != items(found) || list.is_empty() && found.is_null() {
        Value::Null
    } else {
        list.into()
    }
}

/// `found` with all of `wish`. What only `last` had goes back to its `default`, unless somebody has changed it since.
pub(super) fn converged(found: &Value, last: &Value, wish: &Value, default: &Value) -> Value {
    let result = match if wish.is_null() { last } else { wish } {
        Value::Null => found.clone(),
        Value::Object(_) => by_key(found, [last, wish], |key| {
            let [found, last, wish, default] = [found, last, wish, default].map(|it| &it[key]);
            if !SETS.contains(&key) || !(wish.is_array() || wish.is_null()) {
                return converged(found, last, wish, default);
            }
            by_name(found, [last, wish], |name| {
                let [found, last, wish, default] =
                    [found, last, wish, default].map(|it| named(it, name));
                let wish = if items(&wish).is_empty() { Value::Null } else { wish };
                converged(&found, &last, &wish, &default)
            })
        }),
        _ if wish.is_null() => if is_met(last, found) { default } else { found }.clone(),
        _ if is_met(wish, found) || wish == last && is_dropped(wish, found) => found.clone(),
        _ => wish.clone(),
    };
    // An empty `evictionHard`, say, would mean no thresholds, and not the default ones.
    let is_emptied =
        wish.is_null() && result != *found && result.as_object().is_some_and(|it| it.is_empty());
    if is_emptied { Value::Null } else { result }
}

/// The mapping `found`, without what `known` has too.
pub(super) fn beyond(found: &Value, known: &Value) -> Value {
    converged(found, known, &json!({}), &Value::Null)
}

/// `found`, changed as `old` was changed to make `new`. For pods, whose lists all have named items.
pub(super) fn rebased(found: &Value, old: &Value, new: &Value) -> Value {
    match if new.is_null() { old } else { new } {
        _ if old == new => found.clone(),
        Value::Object(_) if !new.is_null() => {
            by_key(found, [old, new], |key| rebased(&found[key], &old[key], &new[key]))
        }
        Value::Array(_) => by_name(found, [old, new], |name| {
            let [found, old, new] = [found, old, new].map(|it| named(it, name));
            match (items(&found), items(&old), items(&new)) {
                _ if old == new => found,
                ([found], [old], [new]) => vec![rebased(found, old, new)].into(),
                _ => new,
            }
        }),
        _ => new.clone(),
    }
}

/// The dotted path of each value that differs, with the two values. An item of a set is named as a key is.
pub(super) fn differences(old: &Value, new: &Value) -> Vec<(String, Value, Value)> {
    let mut found = Vec::new();
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    for key in std::collections::BTreeSet::from_iter(keys) {
        let keyed = |value: &Value| match value {
            Value::Array(list) if SETS.contains(&key.as_str()) => list
                .iter()
                .map(|item| (name_of(item), item.get("value").unwrap_or(item).clone()))
                .collect(),
            value => value.clone(),
        };
        let (old, new) = (keyed(&old[key]), keyed(&new[key]));
        if old.is_object() || new.is_object() {
            let below = differences(&old, &new).into_iter();
            found.extend(below.map(|(path, old, new)| (format!("{key}.{path}"), old, new)));
        } else if old != new {
            found.push((key.clone(), old, new));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: &Value = &Value::Null;

    fn flags(pairs: &[(&str, &str)]) -> Value {
        let flags = pairs.iter().map(|(name, value)| json!({ "name": name, "value": value }));
        json!({ "apiServer": { "extraArgs": Value::from_iter(flags) } })
    }

    #[test]
    fn only_what_was_wished_and_is_still_as_wished_is_taken_back() {
        let found = json!({ "ours": 1, "edited": 5, "theirs": 3, "dns": ["a"], "deep": { "x": 1, "y": 2 } });
        let last = json!({ "ours": 1, "edited": 2, "dns": ["a"], "deep": { "x": 1 } });
        let expected = json!({ "edited": 5, "theirs": 3, "dns": ["b"], "deep": { "y": 2 } });
        assert_eq!(converged(&found, &last, NONE, &json!({ "dns": ["b"] })), expected);
    }

    #[test]
    fn a_mapping_goes_with_its_last_key() {
        let last = json!({ "evictionHard": { "memory.available": "1Gi" } });
        let found = json!({ "kind": "K", "evictionHard": last["evictionHard"] });
        assert_eq!(converged(&found, &last, &json!({}), NONE), json!({ "kind": "K" }));
    }

    #[test]
    fn flags_are_merged_by_name_and_other_lists_are_replaced() {
        let found = flags(&[("v", "1"), ("theirs", "x"), ("gone", "y")]);
        let (last, wish) =
            (flags(&[("v", "1"), ("gone", "y")]), flags(&[("v", "2"), ("new", "a"), ("new", "b")]));
        let merged = converged(&found, &last, &wish, NONE);
        assert_eq!(merged, flags(&[("v", "2"), ("theirs", "x"), ("new", "a"), ("new", "b")]));
        assert_eq!(converged(&merged, &wish, &wish, NONE), merged);
        let (found, wish) = (json!({ "clusterDNS": ["a"] }), json!({ "clusterDNS": ["b"] }));
        assert_eq!(converged(&found, NONE, &wish, NONE), wish);
    }

    #[test]
    fn a_wish_is_met_by_what_kubeadm_makes_of_it() {
        let (found, wish) = (json!({ "wait": "5m0s" }), json!({ "wait": "300s", "off": false }));
        assert_eq!(converged(&found, &wish, &wish, NONE), found);
        // Until it has been written once, its absence may mean a default of true.
        assert_eq!(converged(&found, NONE, &wish, NONE), json!({ "wait": "5m0s", "off": false }));
    }

    #[test]
    fn a_pod_keeps_its_hand_edits_through_a_change() {
        let pod = |command: &[&str], memory: &str| json!({ "containers": [{ "name": "api", "command": command, "memory": memory }] });
        let (old, new) =
            (pod(&["api", "--a=1", "--b=1"], "1"), pod(&["api", "--a=2", "--c=1"], "1"));
        let found = pod(&["api", "--a=1", "--hand=1", "--b=1"], "9");
        assert_eq!(rebased(&found, &old, &new), pod(&["api", "--a=2", "--hand=1", "--c=1"], "9"));
    }

    #[test]
    fn a_difference_names_its_flag() {
        let found =
            differences(&flags(&[("v", "1"), ("a", "1")]), &flags(&[("v", "2"), ("a", "1")]));
        assert_eq!(found, [("apiServer.extraArgs.v".to_owned(), json!("1"), json!("2"))]);
    }
}
