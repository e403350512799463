//! The proxy for packages, containerd and image pulls. Nothing else reads its file, so it cannot reach a pod.

use kubewright_bundle::{Login, build::Proxies};
use kubewright_model::{bypasses_proxy, server_of};
use kubewright_node::{http, net::PROXY_FILE};
use secrecy::ExposeSecret;

use crate::framework::prelude::*;

/// The admin's entries, and all of the cluster.
fn direct(cluster: &Cluster) -> Vec<String> {
    let network = &cluster.network;
    let mut entries = vec!["localhost".to_owned(), "127.0.0.1".to_owned()];
    entries.extend(cluster.proxy.iter().flat_map(|proxy| proxy.no_proxy.clone()));
    entries.extend([network.pod_subnet, network.service_subnet].map(|subnet| subnet.to_string()));
    entries.extend([".svc".to_owned(), format!(".{}", network.domain)]);
    entries.extend(cluster.shared_endpoint().map(|endpoint| endpoint.host));
    for node in &cluster.nodes {
        entries.extend([node.name.clone(), node.address.clone()]);
        entries.extend(node.cluster_address.map(|address| address.to_string()));
    }
    let mut seen = std::collections::BTreeSet::new();
    entries.retain(|entry| !entry.contains(['\'', '\\', '\n']) && seen.insert(entry.clone()));
    entries
}

/// Read alike by a shell and by systemd.
fn variables(cluster: &Cluster) -> Outcome<String> {
    let Some(proxy) = &cluster.proxy else { return Ok(String::new()) };
    let Proxies { http, https, .. } = Proxies::of(proxy).map_err(Failure::new)?;
    let direct = direct(cluster).join(",");
    let values = [
        ("http_proxy", http.expose_secret()),
        ("https_proxy", https.expose_secret()),
        ("no_proxy", &direct),
    ];
    Ok(values
        .map(|(name, value)| format!("{name}='{value}'\n{}='{value}'\n", name.to_uppercase()))
        .concat())
}

/// None on a node that has never had a proxy. One that was taken out of the cluster file leaves it empty.
pub(crate) async fn proxy_file(cx: &Context<'_>) -> Outcome<Option<File>> {
    if cx.cluster.proxy.is_none() && !cx.machine.exists(PROXY_FILE).await? {
        return Ok(None);
    }
    let content = format!("# Managed by kubewright.\n{}", variables(cx.cluster)?);
    Ok(Some(File::new(PROXY_FILE, content).mode(0o600)))
}

/// The proxy that containerd would use for this URL.
pub(crate) fn proxy_for(cluster: &Cluster, url: &str) -> Outcome<Option<http::Proxy>> {
    let (Some(proxy), Some((host, port))) = (&cluster.proxy, server_of(url)) else {
        return Ok(None);
    };
    if direct(cluster).iter().any(|entry| bypasses_proxy(entry, &host, port)) {
        return Ok(None);
    }
    let login = Login::read("the proxy", proxy.username.as_deref(), proxy.password.as_ref())
        .map_err(Failure::new)?;
    let login = login.map(|login| (login.username, login.password.expose_secret().to_owned()));
    let (own, other) = if url.starts_with("https:") {
        (&proxy.https, &proxy.http)
    } else {
        (&proxy.http, &proxy.https)
    };
    Ok(own.clone().or(other.clone()).map(|url| http::Proxy { url, login }))
}

#[cfg(test)]
mod tests {
    use kubewright_model::{Credential, Proxy};

    use super::*;
    use crate::framework::run_context::fixture;

    fn behind_a_proxy() -> Cluster {
        let no_proxy = vec![".site.example".into(), "198.51.100.0/24".into()];
        let proxy =
            Proxy { http: Some("http://proxy.example:3128".into()), no_proxy, ..Proxy::default() };
        Cluster { proxy: Some(proxy), ..fixture::fresh().0 }
    }

    #[test]
    fn the_cluster_and_the_admins_exceptions_are_reached_directly() {
        let is_proxied =
            |host| proxy_for(&behind_a_proxy(), &format!("https://{host}/v2/")).unwrap().is_some();
        for host in [
            "192.0.2.58:16443",
            "192.0.2.21",
            "master2",
            "10.96.0.1",
            "a.b.svc",
            "r.site.example",
            "198.51.100.7",
        ] {
            assert!(!is_proxied(host), "{host}");
        }
        for host in ["registry.example", "offsite.example", "192.0.2.1"] {
            assert!(is_proxied(host), "{host}");
        }
    }

    #[test]
    fn a_password_stays_text_in_the_variables() {
        let secret = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&secret, "it's $(x)@/\n").unwrap();
        let mut cluster = behind_a_proxy();
        let proxy = cluster.proxy.as_mut().unwrap();
        (proxy.username, proxy.password) =
            (Some("a\\b".into()), Some(Credential::File(secret.path().into())));
        let line = "HTTPS_PROXY='http://a%5Cb:it%27s%20%24%28x%29%40%2F@proxy.example:3128'\n";
        assert!(variables(&cluster).unwrap().contains(line));
    }
}
