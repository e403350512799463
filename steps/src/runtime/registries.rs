//! Each registry's mirrors, CA, protocol and login. containerd reads all but the login at every pull.

use kubewright_bundle::{Endpoint, Login};
use kubewright_model::{Cluster, Failure};
use kubewright_node::{files::File, http::basic, images::HOSTS_DIR};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::{jump_host, step::Outcome, template::render};

pub(super) fn registry_files(cluster: &Cluster) -> Outcome<Vec<File>> {
    let mut files = Vec::new();
    for (host, registry) in &cluster.registries {
        if let Some(source) = &registry.ca {
            files.push(File::new(ca_path(host), jump_host::read(source)?));
        }
        let endpoints = Endpoint::all(&cluster.registries, host).map_err(Failure::new)?;
        files.push(File::new(
            format!("{HOSTS_DIR}/{host}/hosts.toml"),
            hosts_toml(cluster, &endpoints, None)?,
        ));
    }
    Ok(files)
}

fn ca_path(host: &str) -> String {
    format!("{HOSTS_DIR}/{host}/ca.crt")
}

/// The last endpoint is the registry itself.
pub(super) fn hosts_toml(
    cluster: &Cluster,
    endpoints: &[Endpoint],
    authorization: Option<&str>,
) -> Outcome<String> {
    let entry = |endpoint: &Endpoint| {
        let owner = cluster
            .registries
            .iter()
            .find(|(_, registry)| registry.ca.is_some() && registry.ca == endpoint.ca);
        json!({ "url": endpoint.url, "ca": owner.map(|(host, _)| ca_path(host)) })
    };
    let hosts: Vec<Value> = endpoints.iter().map(entry).collect();
    let values = json!({ "server": hosts.last(), "hosts": hosts, "authorization": authorization });
    render(include_str!("../../templates/registry-hosts.toml.j2"), values)
}

/// For containerd's own settings, by which it pulls for the kubelet.
pub(super) fn logins(cluster: &Cluster) -> Outcome<Vec<Value>> {
    let mut logins = Vec::new();
    for (host, registry) in &cluster.registries {
        let login = Login::read(host, registry.username.as_deref(), registry.password.as_ref())
            .map_err(Failure::new)?;
        logins.extend(login.map(|Login { username, password }| {
            json!({ "host": Endpoint::server_of(host), "auth": basic(&username, password.expose_secret()) })
        }));
    }
    Ok(logins)
}
