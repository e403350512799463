//! The Kubernetes API, through kubectl on a node. The jump host needs no route to it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use kubewright_model::{Failure, LiveCluster, LiveNode, LiveSettings};
use serde_json::Value;

use crate::{Machine, OnLine, Pending, Reply, Script};

pub const ADMIN_CONF: &str = "/etc/kubernetes/admin.conf";
pub const KUBELET_CONF: &str = "/etc/kubernetes/kubelet.conf";

#[derive(Clone)]
pub struct Api {
    machine: Machine,
    kubeconfig: &'static str,
    /// Empty for the one that the kubeconfig names.
    server: String,
    has_answered: Option<Arc<AtomicBool>>,
}

impl Machine {
    /// `server` is `host:port`.
    pub fn api(&self, kubeconfig: &'static str, server: Option<String>) -> Api {
        let server = server.map(|server| format!("https://{server}")).unwrap_or_default();
        Api { machine: self.clone(), kubeconfig, server, has_answered: None }
    }
}

/// The API pauses while a control plane joins etcd.
const LONGEST_PAUSE: Duration = Duration::from_secs(45);

impl Api {
    /// Has reads sit out a pause, once `has_answered` shows that there is an API to wait for.
    pub fn patient(self, has_answered: Arc<AtomicBool>) -> Self {
        Self { has_answered: Some(has_answered), ..self }
    }

    /// `input` may be secret; `words` may not.
    fn kubectl(&self, words: &[&str], input: &str) -> Script {
        let script = Script::new(include_str!("../scripts/kubectl.sh"));
        script
            .arg(self.kubeconfig)
            .arg(&self.server)
            .arg(input)
            .args(words)
            .named(format!("kubectl {}", words.join(" ")))
    }

    /// As `kubectl get --raw`, which it falls back on.
    fn raw(&self, path: &str, seconds: u32) -> Script {
        let (server, limit) =
            (self.server.trim_start_matches("https://"), format!("--request-timeout={seconds}s"));
        let direct = Script::new(include_str!("../scripts/api-get.sh"));
        let kubectl = self.kubectl(&["get", &limit, "--raw", path], "");
        match server {
            "" => kubectl,
            _ => direct.args([self.kubeconfig, server, path]).or_else(kubectl),
        }
    }

    /// Runs a kubectl command that changes nothing.
    pub async fn ask(&self, words: &[&str], input: &str) -> Result<Reply, Failure> {
        self.machine.ask(&self.kubectl(words, input)).await
    }

    pub async fn run(
        &self,
        words: &[&str],
        input: &str,
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        self.machine.run(self.kubectl(words, input), on_line).await
    }

    pub async fn apply(&self, manifest: &str, on_line: OnLine<'_>) -> Result<(), Failure> {
        self.run(&[&["apply"], SERVER_SIDE].concat(), manifest, on_line).await
    }

    pub async fn is_applied(&self, manifest: &str) -> Result<bool, Failure> {
        Ok(self.ask(&[&["diff"], SERVER_SIDE].concat(), manifest).await?.succeeded())
    }

    /// The object at an API path, or None if there is none.
    pub async fn get(&self, path: &str) -> Result<Option<Value>, Failure> {
        let started = Instant::now();
        loop {
            let result = self.get_once(path).await;
            let Some(has_answered) = &self.has_answered else { return result };
            let is_pause = result.as_ref().is_err_and(|failure| failure.exit_status.is_some());
            if !(is_pause
                && has_answered.load(Ordering::Relaxed)
                && started.elapsed() < LONGEST_PAUSE)
            {
                has_answered.store(result.is_ok(), Ordering::Relaxed);
                return result;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    fn get_once<'a>(&'a self, path: &'a str) -> Pending<'a, Option<Value>> {
        Box::pin(async move {
            let script = self.raw(path, 8);
            let reply = self.machine.ask(&script).await?;
            if reply.stderr.contains("(NotFound)") {
                return Ok(None);
            }
            let text = reply.into_stdout(&script)?;
            serde_json::from_str(&text)
                .map_err(|error| Failure::new(format!("the API's {path} is not JSON: {error}")))
        })
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>, Failure> {
        Ok(self
            .get(path)
            .await?
            .and_then(|list| list["items"].as_array().cloned())
            .unwrap_or_default())
    }

    /// Why the API server is not ready, if it is not.
    pub async fn problem(&self) -> Result<Option<String>, Failure> {
        let reply = self.machine.ask(&self.raw("/readyz", 3)).await?;
        Ok((!reply.succeeded())
            .then(|| reply.stderr.lines().last().unwrap_or("no answer").to_owned()))
    }

    pub async fn nodes(&self) -> Result<Vec<LiveNode>, Failure> {
        Ok(self.list("/api/v1/nodes").await?.iter().map(live_node).collect())
    }

    pub async fn live_cluster(&self, answered_by: &str) -> Result<LiveCluster, Failure> {
        let (nodes, config) = tokio::try_join!(
            self.nodes(),
            self.get("/api/v1/namespaces/kube-system/configmaps/kubeadm-config")
        )?;
        let settings = config
            .and_then(|config| live_settings(config["data"]["ClusterConfiguration"].as_str()?));
        Ok(LiveCluster { answered_by: answered_by.to_owned(), settings, nodes })
    }
}

const SERVER_SIDE: &[&str] =
    &["--server-side", "--force-conflicts", "--field-manager=kubewright", "-f", "-"];

/// The condition of this type in an object's status, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    find_by_type(&object["status"]["conditions"], kind)
}

fn find_by_type<'a>(list: &'a Value, kind: &str) -> &'a Value {
    list.as_array()
        .and_then(|items| items.iter().find(|item| item["type"] == kind))
        .unwrap_or(&Value::Null)
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn live_node(node: &Value) -> LiveNode {
    let (metadata, ready) = (&node["metadata"], condition(node, "Ready"));
    LiveNode {
        name: text(&metadata["name"]),
        address: text(&find_by_type(&node["status"]["addresses"], "InternalIP")["address"])
            .parse()
            .ok(),
        control_plane: metadata["labels"].get("node-role.kubernetes.io/control-plane").is_some(),
        ready: ready["status"] == "True",
        message: text(&ready["message"]),
        cordoned: node["spec"]["unschedulable"] == true,
        version: text(&node["status"]["nodeInfo"]["kubeletVersion"]).parse().ok(),
        pod_range: text(&node["spec"]["podCIDR"]).parse().ok(),
        labels: serde_json::from_value(metadata["labels"].clone()).unwrap_or_default(),
        annotations: serde_json::from_value(metadata["annotations"].clone()).unwrap_or_default(),
        taints: serde_json::from_value(node["spec"]["taints"].clone()).unwrap_or_default(),
    }
}

fn live_settings(yaml: &str) -> Option<LiveSettings> {
    let config: Value = serde_saphyr::from_str(yaml).ok()?;
    let networking = &config["networking"];
    Some(LiveSettings {
        version: text(&config["kubernetesVersion"]).parse().ok(),
        endpoint: config["controlPlaneEndpoint"].as_str().map(str::to_owned),
        image_repository: text(&config["imageRepository"]),
        pod_subnet: text(&networking["podSubnet"]).parse().ok(),
        service_subnet: text(&networking["serviceSubnet"]).parse().ok(),
        domain: text(&networking["dnsDomain"]),
    })
}
