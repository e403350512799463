//! A control plane's static pods: reading their manifests, and restarting them with new ones.

use kubewright_node::{files::sha256, trial::Component};

use super::documents;
use crate::{
    framework::prelude::*,
    phases::{
        kubeadm::static_pods::{self, PODS, items, manifest_path},
        quorum::Quorum,
    },
};

pub(crate) const API_SERVER: &str = "kube-apiserver";

#[derive(Clone, PartialEq)]
pub(crate) struct Manifest {
    pub(crate) name: &'static str,
    pub(super) pod: Value,
}

/// Those that the node has, and that can be read.
pub(crate) async fn manifests(machine: &Machine) -> Outcome<Vec<Manifest>> {
    let read = async |name: &'static str| {
        let text = machine.read_text(&manifest_path(name)).await?.unwrap_or_default();
        let pod = serde_saphyr::from_str::<Value>(&text)
            .ok()
            .filter(|pod| pod["spec"]["containers"][0].is_object());
        Outcome::Ok(pod.map(|pod| Manifest { name, pod }))
    };
    Ok(try_join_all(PODS.map(|(name, _)| read(name))).await?.into_iter().flatten().collect())
}

impl Manifest {
    pub(crate) fn flags(&self) -> Vec<(String, String)> {
        static_pods::flags(&self.pod)
    }

    pub(crate) fn flag(&self, name: &str) -> Option<String> {
        self.flags().into_iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub(super) fn command(&self) -> &Value {
        &self.pod["spec"]["containers"][0]["command"]
    }

    /// The kubelet replaces a pod only if its manifest has changed, so this names the files that it must read again.
    pub(crate) fn reading(mut self, files: &[File]) -> Self {
        let contents = Vec::from_iter(files.iter().flat_map(|file| file.content.clone()));
        self.pod["metadata"]["annotations"]["kubewright/files"] =
            json!(format!("sha256-{:.12}", sha256(&contents)));
        self
    }

    /// Where the kubelet asks whether it is ready, or else alive.
    fn probe(&self) -> String {
        let container = &self.pod["spec"]["containers"][0];
        let probe =
            &container.get("readinessProbe").unwrap_or(&container["livenessProbe"])["httpGet"];
        let named = items(&container["ports"]).iter().find(|port| port["name"] == probe["port"]);
        let port = named.map_or(&probe["port"], |port| &port["containerPort"]);
        let text =
            |key: &str, default: &'static str| probe[key].as_str().unwrap_or(default).to_owned();
        let (scheme, host) = (text("scheme", "HTTP").to_lowercase(), text("host", "127.0.0.1"));
        format!("{scheme}://{host}:{port}{}", text("path", "/"))
    }
}

/// The restart of these pods, with what it means for the API.
pub(crate) fn restart_change(cx: &Context<'_>, pods: &[&str]) -> Change {
    let live = cx.run_cx.survey.live.iter().flat_map(|live| &live.nodes);
    let planes = live.filter(|node| node.control_plane && node.ready).count();
    let effect = match (pods.contains(&"etcd"), pods.contains(&API_SERVER)) {
        (false, false) => "the API goes on",
        (true, _) if planes < 3 => "the API pauses",
        _ if planes < 2 => "the API pauses",
        _ => "the other control planes serve the API meanwhile",
    };
    Change::new(format!("restart {}; {effect}", pods.join(", "))).with_risk(Risk::Disruptive)
}

/// Fails unless every control plane is at hand, and the others can do without this one for a moment.
async fn check_the_others(cx: &Context<'_>, pods: &[&str]) -> Outcome {
    let live = cx.run_cx.survey.live.iter().flat_map(|live| &live.nodes);
    for name in live.filter(|node| node.control_plane).map(|node| &node.name) {
        let Some(node) = cx.cluster.node(name).filter(|_| cx.run_cx.machines.contains_key(name))
        else {
            return Err(failure!(
                "the control plane {name} is not in the file or cannot be reached, and all of them must change together"
            ));
        };
        if node != cx.node && pods.iter().any(|pod| [API_SERVER, "etcd"].contains(pod)) {
            let (api, own) = (cx.run_cx.api_on(node)?, cx.run_cx.api_on(cx.node)?);
            // One that is down already may be what the change is meant to repair.
            if own.problem().await?.is_none() {
                cx.wait(&format!("the API server of {name}"), Duration::from_secs(60), || {
                    api.problem()
                })
                .await?;
            }
        }
    }
    match pods.contains(&"etcd") {
        true => Quorum::of(cx.run_cx).await?.check_restarts(|name| name == cx.node.name),
        false => Ok(()),
    }
}

/// Writes `files`, and each of the pods' new manifests. All is put back unless every one of them is then healthy.
pub(crate) async fn restart(
    cx: &Context<'_>,
    pods: &[(Manifest, Manifest)],
    mut files: Vec<File>,
) -> Outcome {
    if !pods.is_empty() {
        check_the_others(cx, &Vec::from_iter(pods.iter().map(|(old, _)| old.name))).await?;
    }
    let mut components = Vec::new();
    for (old, new) in pods {
        if old.command() != new.command() {
            let flags = items(new.command()).iter().skip(1).filter_map(Value::as_str);
            cx.machine.check_flags(new.name, &Vec::from_iter(flags)).await?;
        }
        files.push(
            File::new(manifest_path(new.name), documents::text(&new.pod)?).mode(0o600).shared(),
        );
        components.push(Component::StaticPod {
            name: new.name,
            probe: new.probe(),
            old_probe: old.probe(),
        });
    }
    cx.machine.try_change(&files, &components, &cx.echo()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probes_port_may_be_a_number_or_a_name() {
        let recorded = include_str!("../../../../tests/fake/recorded/etcd.yaml");
        let mut manifest =
            Manifest { name: "etcd", pod: serde_saphyr::from_str(recorded).unwrap() };
        assert_eq!(manifest.probe(), "http://127.0.0.1:2381/readyz");
        let container = &mut manifest.pod["spec"]["containers"][0];
        container["readinessProbe"]["httpGet"]["port"] = json!("probe-port");
        container["ports"] = json!([{ "name": "probe-port", "containerPort": 2382 }]);
        assert_eq!(manifest.probe(), "http://127.0.0.1:2382/readyz");
    }
}
