//! kubeadm reads some of the file only at init. A later change to those parts is reported, so that it is not
//! taken for done.

use futures::future::join_all;

use super::config::merge;
use crate::framework::prelude::*;

/// kubeadm's documents, each with the ConfigMap and key that the cluster keeps it under.
const STORED: [(&str, &str, &str); 3] = [
    ("ClusterConfiguration", "kubeadm-config", "ClusterConfiguration"),
    ("KubeletConfiguration", "kubelet-config", "kubelet"),
    ("KubeProxyConfiguration", "kube-proxy", "config.conf"),
];

/// What the admin has asked for in the document of this kind.
fn wish(cluster: &Cluster, kind: &str) -> Value {
    let names = &cluster.kubernetes.cert_sans;
    let mut wish = match kind {
        "ClusterConfiguration" if !names.is_empty() => {
            json!({ "apiServer": { "certSANs": names } })
        }
        "KubeProxyConfiguration" => json!({ "mode": cluster.network.proxy_mode }),
        _ => json!({}),
    };
    for patch in cluster.kubernetes.patches.iter().filter(|patch| patch["kind"] == kind) {
        merge(&mut wish, patch);
    }
    // kubeadm stores it in its own newest version.
    merge(&mut wish, &json!({ "kind": null, "apiVersion": null }));
    wish
}

/// The paths in `wish` that `stored` does not fulfil.
fn unmet(path: &str, wish: &Value, stored: &Value) -> Vec<String> {
    let is_met = match (wish, stored) {
        (Value::Object(fields), _) => {
            let below =
                |(key, wish): (&String, _)| unmet(&format!("{path}.{key}"), wish, &stored[key]);
            return fields.iter().flat_map(below).collect();
        }
        (Value::Array(wishes), _) => wishes.iter().all(|wish| {
            stored.as_array().into_iter().flatten().any(|item| unmet("", wish, item).is_empty())
        }),
        // What is empty is not stored, and what was deleted has a default.
        (Value::Null, _) => true,
        (_, Value::Null) => [json!(false), json!(0), json!("")].contains(wish),
        (Value::String(wish), Value::String(stored)) => {
            let duration = |text: &str| text.parse::<jiff::SignedDuration>().ok();
            wish == stored
                || duration(wish).is_some() && duration(wish) == duration(stored)
                || path.ends_with(".mode") && wish == "iptables" && stored.is_empty()
        }
        _ => wish == stored || wish.is_number() && wish.as_f64() == stored.as_f64(),
    };
    Vec::from_iter((!is_met).then(|| path.to_owned()))
}

pub(super) async fn remark_on_unapplied(cx: &Context<'_>) {
    let compare = async |(kind, map, key): (&str, &str, &str)| {
        let wish = wish(cx.cluster, kind);
        if wish == json!({}) || !cx.facts.kube.completed {
            return None;
        }
        let found = cx.run_cx.api_on(cx.node).ok()?.config(map, key).await.ok()??;
        let stored: Value = serde_saphyr::from_str(&found).ok()?;
        let paths = unmet(kind, &wish, &stored);
        (!paths.is_empty()).then(|| {
            format!(
                "the running cluster differs from the file in {}. kubeadm reads that only at init, so \
                 `apply` leaves it: it is in the ConfigMap kube-system/{map}",
                paths.join(", ")
            )
        })
    };
    for text in join_all(STORED.map(compare)).await.into_iter().flatten() {
        cx.remark(Severity::Warning, text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wish_is_met_by_what_kubeadm_makes_of_it() {
        let stored =
            json!({ "mode": "", "wait": "5m0s", "names": ["a", "b"], "pods": { "max": 110 } });
        let met = json!({ "mode": "iptables", "wait": "300s", "names": ["b"], "off": false, "gone": null });
        assert_eq!(unmet("K", &met, &stored), [""; 0]);
        let changed = json!({ "mode": "ipvs", "wait": "1m", "names": ["c"], "pods": { "max": 200 }, "on": true });
        assert_eq!(
            unmet("K", &changed, &stored),
            ["K.mode", "K.wait", "K.names", "K.pods.max", "K.on"]
        );
    }

    #[test]
    fn the_last_patch_wins_and_its_version_is_no_wish() {
        let (mut cluster, _) = crate::framework::run_context::fixture::fresh();
        let kind = "KubeletConfiguration";
        cluster.kubernetes.patches = [100, 200]
            .map(|pods| json!({ "kind": kind, "apiVersion": "v0", "maxPods": pods }))
            .into();
        assert_eq!(wish(&cluster, kind), json!({ "maxPods": 200 }));
    }
}
