//! The form of single values. Each error continues a sentence that begins with the value.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    path::PathBuf,
};

use crate::problem::closest;

pub(crate) type Parsed<T = String> = Result<T, String>;

pub(super) const NO_IPV6: &str =
    "is IPv6, which the cluster's own network does not support yet; use IPv4";

pub(super) fn accept(text: &str, good: bool, complaint: &str) -> Parsed {
    if good { Ok(text.to_owned()) } else { Err(complaint.to_owned()) }
}

pub(super) fn made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// Letters and digits, with `punctuation` only between them.
pub(super) fn is_word(text: &str, punctuation: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    made_of(text, punctuation) && text.starts_with(edge) && text.ends_with(edge)
}

fn is_lowercase(text: &str) -> bool {
    !text.contains(|c: char| c.is_ascii_uppercase())
}

/// RFC 1123, in lowercase.
pub(crate) fn is_dns_name(text: &str) -> bool {
    text.len() <= 253
        && is_lowercase(text)
        && text.split('.').all(|label| label.len() <= 63 && is_word(label, "-"))
}

pub(crate) fn cluster_name(text: &str) -> Parsed {
    let form = "is not a valid name: use up to 63 lowercase letters, digits, - and ., \
                with a letter or digit at each end";
    accept(text, text.len() <= 63 && is_dns_name(text), form)
}

pub(super) fn node_name(text: &str) -> Parsed {
    accept(text, text != "localhost", "is every machine's name for itself; choose another")?;
    cluster_name(text)
}

pub(super) fn domain(text: &str) -> Parsed {
    accept(text, is_dns_name(text), "is not a lowercase DNS name such as cluster.local")
}

/// Whether it is meant for an IPv4 address, valid or not.
pub(crate) fn is_numeric(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '.')
}

pub(crate) fn ipv4(text: &str) -> Parsed<Ipv4Addr> {
    text.parse().map_err(|_| {
        let padded = text.split('.').any(|octet| octet.len() > 1 && octet.starts_with('0'));
        let cause = if text.parse::<Ipv6Addr>().is_ok() {
            NO_IPV6
        } else if is_numeric(text) && padded {
            "has a leading zero, which some programs read as octal; write it without"
        } else if text.contains('/') {
            "has a prefix length; give the address alone"
        } else {
            "is not an IPv4 address such as 192.0.2.11"
        };
        cause.to_owned()
    })
}

/// An address that other machines can reach.
pub(super) fn cluster_address(text: &str) -> Parsed<Ipv4Addr> {
    let address = ipv4(text)?;
    let unusable = address.is_loopback() || matches!(address.octets()[0], 0 | 224..);
    accept(text, !unusable, "is not an address that other machines can reach").map(|_| address)
}

/// An IP address, a DNS name or an ssh_config alias.
pub(crate) fn host(text: &str) -> Parsed {
    if let Ok(address) = text.parse::<IpAddr>() {
        let unusable =
            address.is_unspecified() || address.is_multicast() || address == Ipv4Addr::BROADCAST;
        return accept(text, !unusable, "is not the address of one machine");
    }
    if is_numeric(text) {
        return ipv4(text).map(|address| address.to_string());
    }
    let name = text.strip_suffix('.').unwrap_or(text);
    let labels_fit = name.split('.').all(|label| label.len() <= 63 && is_word(label, "-_"));
    // No top-level domain starts with a digit, so this is a mistyped address or a range.
    let mistyped = name.matches('.').count() == 3
        && name.split('.').filter(|label| is_numeric(label)).count() >= 3;
    accept(
        text,
        name.len() <= 253 && labels_fit && !mistyped,
        "is not an IP address or a host name",
    )
}

/// Splits `host`, `host:port` or `[v6]:port`, checking neither part.
pub(crate) fn split_port(text: &str) -> (&str, Option<&str>) {
    if let Some((host, rest)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        && host.parse::<Ipv6Addr>().is_ok()
        && (rest.is_empty() || rest.starts_with(':'))
    {
        return (host, rest.strip_prefix(':'));
    }
    // The colon of a range such as `node[1:3]` is no port's.
    let after_ranges = text.rfind(']').unwrap_or(0);
    match text[after_ranges..].match_indices(':').collect::<Vec<_>>()[..] {
        [(at, _)] => (&text[..after_ranges + at], Some(&text[after_ranges + at + 1..])),
        _ => (text, None),
    }
}

pub(super) fn host_and_port(text: &str) -> Parsed<(String, Option<u16>)> {
    let (name, number) = split_port(text);
    let number =
        number.map(port).transpose().map_err(|_| "does not end in a port from 1 to 65535")?;
    Ok((host(name)?, number))
}

pub(super) fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|_| text.starts_with(|c: char| matches!(c, '1'..='9')))
}

pub(super) fn port(text: &str) -> Parsed<u16> {
    number(text).ok_or_else(|| "is not a port from 1 to 65535".to_owned())
}

pub(super) fn user(text: &str) -> Parsed {
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let good = starts_well && !text.ends_with('.') && text.len() <= 64 && made_of(text, "._-@");
    accept(text, good, "is not a user name: use letters, digits and . _ - @")
}

pub(super) fn proxy_jump(text: &str) -> Parsed {
    let is_hop = |hop: &str| match hop.rsplit_once('@') {
        Some((login, host)) => user(login).is_ok() && host_and_port(host).is_ok(),
        None => host_and_port(hop).is_ok(),
    };
    accept(
        text,
        text.split(',').all(is_hop),
        "is not [user@]host[:port], or several joined by commas",
    )
}

pub(super) fn interface(text: &str) -> Parsed {
    let good = text.len() <= 15 && is_word(text, "._-");
    accept(text, good, "is not an interface name: use up to 15 letters, digits and . _ -")
}

pub(super) fn package(text: &str) -> Parsed {
    // A name that ends in `-` would be taken as an order to remove the package.
    let good = text.len() > 1 && is_lowercase(text) && is_word(text.trim_end_matches('+'), "+.-");
    accept(text, good, "is not a package name: use lowercase letters, digits and + . -")
}

pub(super) fn finding_id(text: &str) -> Parsed {
    accept(
        text,
        is_lowercase(text) && is_word(text, "-"),
        "is not a finding id such as swap-enabled",
    )
}

/// `host[:port][/path]`, as an image name starts.
pub(super) fn image_repository(text: &str) -> Parsed {
    accept(text, !text.contains("://"), "is a URL; leave out the scheme")?;
    let mut parts = text.split('/');
    let good = parts.next().is_some_and(|registry| host_and_port(registry).is_ok())
        && parts.all(|part| is_lowercase(part) && is_word(part, "._-"));
    accept(text, good, "is not an image repository such as registry.example:5000/kubernetes")
}

pub(super) fn url(text: &str) -> Parsed {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
    let rest = rest.ok_or("does not start with http:// or https://")?;
    accept(text, !rest.contains('@'), "holds a login, but the cluster file holds no secrets")?;
    let (server, path) = rest.split_once('/').unwrap_or((rest, ""));
    let good = host_and_port(server).is_ok() && made_of(path, "/._~:+%-");
    accept(text, good, "is not a URL of the form https://host[:port]/path")
}

pub(super) fn path(text: &str) -> Parsed<PathBuf> {
    accept(text, !text.contains(char::is_control), "has a control character in it")?;
    let Some(rest) = text.strip_prefix('~') else { return Ok(text.into()) };
    accept(
        text,
        rest.is_empty() || rest.starts_with('/'),
        "names another user's home; write it out",
    )?;
    let home = std::env::var_os("HOME").filter(|home| !home.is_empty());
    let home = home.ok_or("starts with ~, but HOME is not set")?;
    Ok(PathBuf::from(home).join(rest.trim_start_matches('/')))
}

pub(super) fn one_of<T: Clone>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    if let Some((_, value)) = choices.iter().find(|(word, _)| *word == text) {
        return Ok(value.clone());
    }
    let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
    let hint = closest(text, &words).map(|word| format!("; did you mean {word}?"));
    Err(format!("is not one of {}{}", words.join(", "), hint.unwrap_or_default()))
}
