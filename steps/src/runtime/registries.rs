//! Each registry's mirrors, CA and protocol. containerd reads these at every pull, so they need no restart.

use kubewright_model::Cluster;
use kubewright_node::{files::File, images::HOSTS_DIR};
use serde_json::json;

use crate::{jump_host, step::Outcome, template::render};

pub(super) fn registry_files(cluster: &Cluster) -> Outcome<Vec<File>> {
    let mut files = Vec::new();
    for (host, registry) in &cluster.registries {
        let mut ca = None;
        if let Some(source) = &registry.ca {
            let path = ca.insert(format!("{HOSTS_DIR}/{host}/ca.crt"));
            files.push(File::new(path.as_str(), jump_host::read(source)?));
        }
        let scheme = if registry.plain_http { "http" } else { "https" };
        let server = format!(
            "{scheme}://{}",
            if host == "docker.io" { "registry-1.docker.io" } else { host }
        );
        let values = json!({ "server": server, "mirrors": registry.mirrors, "ca": ca });
        let hosts = render(include_str!("../../templates/registry-hosts.toml.j2"), values)?;
        files.push(File::new(format!("{HOSTS_DIR}/{host}/hosts.toml"), hosts));
    }
    Ok(files)
}
