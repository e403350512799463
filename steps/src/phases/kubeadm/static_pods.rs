//! What has been changed by hand in the static pods' manifests, which kubeadm writes afresh from its configuration.

use crate::{
    framework::{diff::diff, prelude::*},
    phases::runtime::CRI_SOCKET,
};

/// Each pod, and where the ClusterConfiguration has its settings.
pub(crate) const PODS: [(&str, &[&str]); 4] = [
    ("etcd", &["etcd", "local"]),
    ("kube-apiserver", &["apiServer"]),
    ("kube-controller-manager", &["controllerManager"]),
    ("kube-scheduler", &["scheduler"]),
];

/// CONFIG POD... Prints the manifests that kubeadm would write, each ended by a form feed.
const RENDER: &str = r#"folder=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$folder"' EXIT
printf %s "$1" >"$folder/config"
shift
unset HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy
export KUBEADM_INIT_DRYRUN_DIR="$folder"
kubeadm init phase control-plane all --dry-run --config "$folder/config" >/dev/null
kubeadm init phase etcd local --dry-run --config "$folder/config" >/dev/null
for pod; do cat "$folder/$pod.yaml" 2>/dev/null || true; printf '\f'; done"#;

/// These differ between members, or between releases of kubeadm, with nobody's help.
const UNSTEADY_FLAGS: [&str; 3] = ["initial-cluster", "experimental-", "watch-progress-"];

pub(crate) struct PodEdit {
    pub(crate) path: String,
    /// From kubeadm's version to the node's.
    pub(crate) diff: String,
    place: &'static [&'static str],
    /// Without those that name the node itself.
    flags: Vec<(String, String)>,
    /// As `extraVolumes` has them.
    volumes: Vec<Value>,
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn flags(pod: &Value) -> Vec<(String, String)> {
    let container = &pod["spec"]["containers"][0];
    let words = items(&container["command"]).iter().chain(items(&container["args"]));
    let flags = words.filter_map(|word| word.as_str()?.strip_prefix("--"));
    let flags = flags.filter(|flag| !UNSTEADY_FLAGS.iter().any(|start| flag.starts_with(start)));
    let split = flags.map(|flag| flag.split_once('=').unwrap_or((flag, "true")));
    split.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn volumes(pod: &Value) -> Vec<Value> {
    let volume = |mount: &Value| {
        let source =
            items(&pod["spec"]["volumes"]).iter().find(|it| it["name"] == mount["name"])?;
        Some(json!({
            "name": mount["name"],
            "hostPath": source["hostPath"]["path"].as_str()?,
            "mountPath": mount["mountPath"],
            "readOnly": mount["readOnly"] == true,
            "pathType": source["hostPath"]["type"].as_str().unwrap_or_default(),
        }))
    };
    let mounts = items(&pod["spec"]["containers"][0]["volumeMounts"]).iter();
    // kubeadm mounts those folders of CA certificates that the node has at the time.
    let is_kubeadms = |mount: &&Value| {
        let name = mount["name"].as_str().unwrap_or_default();
        name.ends_with("ca-certificates") || name.starts_with("etc-pki")
    };
    mounts.filter(|mount| !is_kubeadms(mount)).filter_map(volume).collect()
}

/// What kubeadm's configuration has no place for. A proxy's variables are left out of the pods on purpose.
fn other_settings(pod: &Value) -> Value {
    let containers = items(&pod["spec"]["containers"]);
    let first = &pod["spec"]["containers"][0];
    let variables = items(&first["env"]).iter();
    let variables = variables
        .filter(|it| !it["name"].as_str().unwrap_or_default().to_lowercase().ends_with("_proxy"));
    json!([containers.len(), first["resources"], Vec::from_iter(variables)])
}

fn beyond<T: PartialEq>(mut found: Vec<T>, written: &[T]) -> Vec<T> {
    found.retain(|item| !written.contains(item));
    found
}

type Additions = (Vec<(String, String)>, Vec<Value>);

/// None if `found` has nothing that `written` lacks.
fn additions(found: &Value, written: &Value) -> Option<Additions> {
    let (flags, volumes) =
        (beyond(flags(found), &flags(written)), beyond(volumes(found), &volumes(written)));
    let is_same = other_settings(found) == other_settings(written);
    (!(flags.is_empty() && volumes.is_empty() && is_same)).then_some((flags, volumes))
}

fn parse(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_default()
}

fn edit_of(
    (path, place): (String, &'static [&'static str]),
    found: &str,
    written: &str,
    address: &str,
) -> Option<PodEdit> {
    let (mut flags, volumes) = additions(&parse(found), &parse(written))?;
    flags.retain(|(_, value)| !value.split(['/', ':', ',']).any(|part| part == address));
    Some(PodEdit { diff: diff(&path, written, found), path, place, flags, volumes })
}

/// The same patch as `as_patch`, from the `pods` folder of a timer's snapshot.
pub(crate) fn patch_from(folder: &BTreeMap<String, String>) -> Option<Value> {
    let config = parse(folder.get("config")?.split("\n---\n").next()?);
    let api_flags = flags(&parse(folder.get("running/kube-apiserver.yaml")?));
    let (_, address) = api_flags.iter().find(|(name, _)| name == "advertise-address")?;
    let edit = |(pod, place)| {
        let version = |whose: &str| folder.get(&format!("{whose}/{pod}.yaml"));
        edit_of((String::new(), place), version("running")?, version("kubeadm")?, address)
    };
    as_patch(&Vec::from_iter(PODS.into_iter().filter_map(edit)), &config)
}

pub(crate) fn manifest_path(pod: &str) -> String {
    format!("/etc/kubernetes/manifests/{pod}.yaml")
}

/// The InitConfiguration that has kubeadm work for this node, with `config` as its ClusterConfiguration.
pub(crate) fn init_document(cx: &Context<'_>, config: &Value) -> Outcome<Value> {
    Ok(json!({
        "apiVersion": config["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": { "advertiseAddress": cx.address()?, "bindPort": cx.cluster.kubernetes.api_port },
        "nodeRegistration": { "name": cx.node.name, "criSocket": CRI_SOCKET },
    }))
}

/// The manifests that kubeadm would write on this node from `config`, in the order of `PODS`.
pub(crate) async fn rendered(cx: &Context<'_>, config: &Value) -> Outcome<Vec<String>> {
    let init = init_document(cx, config)?;
    let render = Script::new(RENDER).arg(format!("{config}\n---\n{init}\n"));
    let render = render.args(PODS.map(|(pod, _)| pod)).named("kubeadm init phase --dry-run");
    Ok(cx.machine.read(render).await?.split('\u{c}').map(str::to_owned).collect())
}

/// The node's manifests that have more than kubeadm would write from `config`, a ClusterConfiguration.
pub(crate) async fn edits(cx: &Context<'_>, config: &Value) -> Outcome<Vec<PodEdit>> {
    let address = cx.address()?.to_string();
    let mut edits = Vec::new();
    for ((pod, place), written) in PODS.into_iter().zip(&rendered(cx, config).await?) {
        let path = manifest_path(pod);
        let Some(found) = cx.machine.read_text(&path).await? else { continue };
        edits.extend(edit_of((path, place), &found, written, &address));
    }
    Ok(edits)
}

/// The flags and volumes as a patch for `config`. None if there are none.
pub(crate) fn as_patch(edits: &[PodEdit], config: &Value) -> Option<Value> {
    let mut patch = Value::Null;
    for PodEdit { place, flags, volumes, .. } in edits {
        let flags = flags.iter().cloned();
        let arguments: Value = match config["apiVersion"] == "kubeadm.k8s.io/v1beta3" {
            true => flags.collect(),
            false => flags.map(|(name, value)| json!({ "name": name, "value": value })).collect(),
        };
        let is_etcd = place[0] == "etcd";
        let volumes = Some(json!(volumes)).filter(|_| !is_etcd).unwrap_or(json!([]));
        for (key, value) in [("extraArgs", arguments), ("extraVolumes", volumes)] {
            if value != json!([]) && value != json!({}) {
                place.iter().fold(&mut patch, |part, key| &mut part[key])[key] = value;
            }
        }
    }
    Some(patch).filter(|patch| !patch.is_null())
}

/// Merges a patch from `as_patch`. Unlike the admin's own patches, its items replace those of the same name.
pub(crate) fn carry_over(config: &mut Value, patch: &Value) {
    match (config, patch) {
        (config @ (Value::Object(_) | Value::Null), Value::Object(patch)) => {
            patch.iter().for_each(|(key, patch)| carry_over(&mut config[key], patch))
        }
        (Value::Array(list), Value::Array(patch)) => {
            list.retain(|old| patch.iter().all(|new| new["name"] != old["name"]));
            list.extend(patch.iter().cloned());
        }
        (config, patch) => *config = patch.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(command: &[&str], mounts: &[&str]) -> Value {
        let volume =
            |name: &&str| json!({ "name": name, "hostPath": { "path": format!("/{name}") } });
        let mount = |name: &&str| json!({ "name": name, "mountPath": "/in" });
        let container = json!({ "command": command, "volumeMounts": Value::from_iter(mounts.iter().map(mount)) });
        json!({ "spec": { "containers": [container], "volumes": Value::from_iter(mounts.iter().map(volume)) } })
    }

    #[test]
    fn what_kubeadm_varies_by_itself_is_no_edit() {
        let written = pod(&["etcd", "--initial-cluster=a"], &[]);
        let joined = pod(
            &["etcd", "--initial-cluster=a,b", "--initial-cluster-state=existing"],
            &["etc-pki"],
        );
        assert_eq!(additions(&joined, &written), None);
        let mut limited = written.clone();
        limited["spec"]["containers"][0]["resources"] = json!({ "limits": { "memory": "2Gi" } });
        assert!(additions(&limited, &written).is_some());
    }

    #[test]
    fn added_and_changed_flags_and_volumes_are_carried_over() {
        let written = pod(&["api", "--v=1", "--profiling=false"], &[]);
        let found = pod(&["api", "--v=4", "--profiling=false", "--audit-log-path=-"], &["audit"]);
        let (flags, volumes) = additions(&found, &written).unwrap();
        let edit = PodEdit {
            path: String::new(),
            diff: String::new(),
            place: &["apiServer"],
            flags,
            volumes,
        };
        let arguments = |pairs: &[(&str, &str)]| {
            Value::from_iter(
                pairs.iter().map(|(name, value)| json!({ "name": name, "value": value })),
            )
        };
        let mut config = json!({ "apiServer": { "extraArgs": arguments(&[("v", "1"), ("profiling", "false")]) } });
        let patch = as_patch(&[edit], &config).unwrap();
        carry_over(&mut config, &patch);
        let expected = arguments(&[("profiling", "false"), ("v", "4"), ("audit-log-path", "-")]);
        assert_eq!(config["apiServer"]["extraArgs"], expected);
        assert_eq!(config["apiServer"]["extraVolumes"][0]["hostPath"], "/audit");
    }
}
