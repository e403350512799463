//! Where the images of a registry can be had.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kubewright_model::Registry;

use crate::Login;

#[derive(Clone, Debug)]
pub struct Endpoint {
    /// With its scheme. It has `/v2/` only before a prefix for repositories, as a Harbor proxy cache has.
    pub url: String,
    pub ca: Option<PathBuf>,
    pub login: Option<Login>,
}

impl Endpoint {
    /// The registry's mirrors and then itself, as containerd tries them. A login goes only to its own host.
    pub fn all(registries: &BTreeMap<String, Registry>, host: &str) -> Result<Vec<Self>, String> {
        let registry = registries.get(host).cloned().unwrap_or_default();
        let scheme = if registry.plain_http { "http" } else { "https" };
        let own = format!("{scheme}://{}", Self::server_of(host));
        let mirrors = registry.mirrors.iter().filter(|url| **url != own);
        let endpoint = |url: &String| {
            let url = url.trim_end_matches('/').trim_end_matches("/v2").to_owned();
            let plain = Self { url, ca: None, login: None };
            let named = registries.iter().find(|(host, _)| Self::server_of(host) == plain.host());
            let Some((host, named)) = named else {
                return Ok(Self { ca: registry.ca.clone(), ..plain });
            };
            let login = Login::read(host, named.username.as_deref(), named.password.as_ref())?;
            Ok(Self { ca: named.ca.clone().or(registry.ca.clone()), login, ..plain })
        };
        mirrors.chain([&own]).map(endpoint).collect()
    }

    /// The machine that answers for a registry's name.
    pub fn server_of(host: &str) -> &str {
        if host == "docker.io" { "registry-1.docker.io" } else { host }
    }

    /// What comes before `/v2/`, and the repository's path after it.
    pub fn locate(&self, repository: &str) -> (&str, String) {
        match self.url.split_once("/v2/") {
            Some((base, prefix)) => (base, format!("{prefix}/{repository}")),
            None => (&self.url, repository.to_owned()),
        }
    }

    /// With its port, if the URL has one.
    pub fn host(&self) -> &str {
        self.url.split('/').nth(2).unwrap_or(&self.url)
    }
}
