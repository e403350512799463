//! Each registry's mirrors, CA, protocol and login. containerd reads all but the login at every pull.

use kubewright_bundle::{Endpoint, Login};
use kubewright_node::{http::basic, images::HOSTS_DIR};
use secrecy::ExposeSecret;

use crate::framework::{jump_host, prelude::*};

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

/// The files that kubewright wrote for a registry, or a CA, that has since left the cluster file.
pub(super) async fn stale_files(cx: &Context<'_>, wanted: &[File]) -> Outcome<Vec<String>> {
    let mut written = cx.machine.written_below(HOSTS_DIR).await?;
    written.retain(|path| wanted.iter().all(|file| file.path != *path));
    Ok(written)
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
        json!({ "url": endpoint.url, "has_prefix": endpoint.url.contains("/v2/"), "ca": owner.map(|(host, _)| ca_path(host)) })
    };
    let hosts: Vec<Value> = endpoints.iter().map(entry).collect();
    let values = json!({ "server": hosts.last(), "hosts": hosts, "authorization": authorization });
    render(include_str!("../../../templates/registry-hosts.toml.j2"), values)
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

#[cfg(test)]
mod tests {
    use kubewright_model::Registry;

    use super::*;
    use crate::framework::run_context::fixture;

    #[test]
    fn mirrors_come_first_and_one_with_a_prefix_keeps_its_path() {
        let mirrors = vec!["https://harbor.example/v2/hub".into(), "http://m.example/v2".into()];
        let registries = [("docker.io".into(), Registry { mirrors, ..Registry::default() })].into();
        let files = registry_files(&Cluster { registries, ..fixture::fresh().0 }).unwrap();
        let text = str::from_utf8(&files[0].content).unwrap();
        let hosts: toml::Table = toml::from_str(text).unwrap();
        assert_eq!(hosts["server"].as_str(), Some("https://registry-1.docker.io"));
        assert_eq!(
            hosts["host"]["https://harbor.example/v2/hub"]["override_path"].as_bool(),
            Some(true)
        );
        assert!(hosts["host"]["http://m.example"].get("override_path").is_none());
        assert!(text.find("harbor") < text.find("m.example"));
    }
}
