//! What earlier releases wrote must still open, and mean the same. See `fixtures/README.md`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use kubewright_engine::{Listener, Reporter, Scope};
use kubewright_lab::Run;
use kubewright_model::{
    Answer, Cluster, Cni, Credential, EventKind, MinionId, ProxyMode, Question, Trust,
};
use kubewright_steps::Backup;
use serde_json::Value;
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn load(file: &Path) -> Result<Cluster> {
    Ok(kubewright_config::load(file).map_err(|problems| anyhow!("{problems:?}"))?.cluster)
}

fn site() -> Result<TempDir> {
    let folder = TempDir::new()?;
    let archive = flate2::read::GzDecoder::new(File::open(fixture("0.1.0/site.tar.gz"))?);
    tar::Archive::new(archive).unpack(&folder)?;
    fs::create_dir_all(folder.path().join("assets/offline"))?;
    Ok(folder)
}

#[test]
fn a_file_with_every_key() -> Result<()> {
    let folder = TempDir::new()?;
    let at = |name: &str| folder.path().join(name);
    fs::copy(fixture("0.1.0/every-key.yaml"), at("cluster.yaml"))?;
    fs::create_dir(at("offline"))?;
    for name in ["offline/amd64", "offline/arm64", "network.yaml", "ca.pem"] {
        fs::write(at(name), "")?;
    }
    let cluster = load(&at("cluster.yaml"))?;
    let (worker, network) = (&cluster.nodes[3], &cluster.network);
    assert_eq!((worker.ssh.user.as_deref(), worker.ssh.port), (Some("root"), Some(2222)));
    assert_eq!(worker.ssh.become_password, Some(Credential::File(at("secrets/root"))));
    assert_eq!((&*worker.taints[0].value, &*worker.taints[0].effect), ("true", "NoSchedule"));
    assert_eq!(network.proxy_mode, ProxyMode::Nftables);
    assert_eq!(network.cni, Cni::Manifest(at("network.yaml")));
    assert_eq!(cluster.bundles, [at("offline/amd64"), at("offline/arm64")]);
    assert_eq!(cluster.vip.map(|vip| (vip.port, vip.router_id)), Some((8443, 7)));
    assert!(cluster.registries["192.0.2.5:5000"].plain_http);
    let salt = cluster.salt.map(|salt| (salt.minion_id, salt.master.port));
    assert_eq!(salt, Some((MinionId::Address, 14506)));
    Ok(())
}

#[test]
fn the_defaults_of_v1() -> Result<()> {
    let Cluster { kubernetes, endpoint, network, trust, .. } =
        load(&fixture("0.1.0/endpoint.yaml"))?;
    assert_eq!((&*kubernetes.image_repository, kubernetes.api_port), ("registry.k8s.io", 6443));
    assert_eq!(endpoint.map(|endpoint| endpoint.port), Some(6443));
    let ranges = [network.pod_subnet, network.service_subnet].map(|range| range.to_string());
    assert_eq!(ranges, ["10.244.0.0/16", "10.96.0.0/12"]);
    assert_eq!(network.domain, "cluster.local");
    assert_eq!((network.proxy_mode, network.cni), (ProxyMode::Iptables, Cni::Routed));
    assert_eq!(trust, Trust::default());
    Ok(())
}

#[test]
fn a_state_folder_with_every_event_of_its_runs() -> Result<()> {
    let site = site()?;
    let logs = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubewright"));
        command.current_dir(&site).args(["logs", "--json"]).args(args).checked()
    };
    let listed: Value = serde_json::from_str(&logs(&[])?)?;
    for (index, operation) in ["apply", "backup"].into_iter().enumerate() {
        let run = &listed["runs"][index];
        assert_eq!([&run["operation"], &run["outcome"]], [operation, "succeeded"]);
        let folder = run["logs"].as_str().unwrap();
        let written = fs::read_to_string(Path::new(folder).join("events.jsonl"))?;
        // A line that no longer parses would be passed over in silence.
        let replayed = logs(&[folder.rsplit('/').next().unwrap()])?;
        assert_eq!(replayed.lines().count(), written.lines().count());
    }
    Ok(())
}

struct Nobody;

#[async_trait::async_trait]
impl Listener for Nobody {
    fn hear(&self, _: &Scope, _: EventKind) {}

    async fn ask(&self, _: &Scope, _: Question) -> Answer {
        Answer::Unavailable
    }
}

#[tokio::test]
async fn a_backup_that_fits_its_cluster_file() -> Result<()> {
    let (site, reporter) = (site()?, Reporter::new(Arc::new(Nobody)));
    let backup = Backup::open(&fixture("0.1.0/backup.tar.gz"), site.path(), &[], &reporter)
        .await
        .map_err(|failure| anyhow!("{failure}"))?;
    let manifest = backup.manifest;
    assert_eq!(manifest.misfits(&load(&site.path().join("cluster.yaml"))?), [""; 0]);
    assert_eq!(manifest.nodes[0].name, "master1");
    assert!(manifest.files.contains_key("files/etc/kubernetes/pki/ca.key"));
    Ok(())
}
