//! What a URL says of the way to its server.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

/// The host and port of an HTTP or HTTPS URL. An IPv6 address comes without its brackets.
pub fn server_of(url: &str) -> Option<(String, u16)> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Some((url.host_str()?.trim_matches(['[', ']']).to_owned(), url.port_or_known_default()?))
}

/// Whether what comes from `url` could be altered on the way: plain HTTP, from another machine.
pub fn is_unprotected(url: &str) -> bool {
    let is_local = |(host, _): (String, u16)| {
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    };
    url.starts_with("http://") && !server_of(url).is_some_and(is_local)
}

/// Whether this entry of NO_PROXY covers a server, as Go programs read it.
pub fn bypasses_proxy(entry: &str, host: &str, port: u16) -> bool {
    let entry = entry.trim();
    if let (Ok(range), Ok(address)) = (entry.parse::<IpNet>(), host.parse::<IpAddr>()) {
        return range.contains(&address);
    }
    let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
    name == "*"
        || name == host
        || host.ends_with(&format!(".{}", name.trim_start_matches(['*', '.'])))
}
