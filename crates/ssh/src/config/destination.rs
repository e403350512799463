//! A machine as the user names it, before the SSH configuration is applied.

use crate::{Error, Target};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Destination {
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub proxy_jump: Option<String>,
}

impl Destination {
    pub fn of(target: &Target) -> Self {
        let bare = target.host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        Self {
            host: bare.unwrap_or(&target.host).to_owned(),
            port: target.port,
            user: target.user.clone(),
            proxy_jump: target.proxy_jump.clone(),
        }
    }

    /// The last hop of `[user@]host[:port],...`, reached through the ones before it.
    pub fn last_of_chain(chain: &str) -> Result<Self, Error> {
        let (before, last) = split_off(chain, ',');
        let last = last.trim();
        let (user, address) = split_off(last.strip_prefix("ssh://").unwrap_or(last), '@');
        let (host, port) = match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, "")) => (host, None),
            Some((host, rest)) => (host, Some(rest.strip_prefix(':').unwrap_or(address))),
            None => match address.split_once(':') {
                Some((host, port)) if !port.contains(':') => (host, Some(port)),
                _ => (address, None),
            },
        };
        Ok(Self {
            host: host.to_owned(),
            port: port.map(parse_port).transpose()?,
            user,
            proxy_jump: before,
        })
    }

    /// Names end up in a ProxyCommand and in known_hosts, where they cannot be quoted.
    pub fn check(&self) -> Result<(), Error> {
        check_host(&self.host)?;
        self.user.as_deref().map_or(Ok(()), |user| check_name("user", user, "._-+@\\/:#%="))
    }
}

pub(crate) fn check_host(host: &str) -> Result<(), Error> {
    check_name("host", host, "._-+:%")
}

fn check_name(what: &str, name: &str, punctuation: &str) -> Result<(), Error> {
    let allowed = |c: char| c.is_alphanumeric() || punctuation.contains(c);
    if name.is_empty()
        || name.starts_with('-')
        || name.ends_with('\\')
        || !name.chars().all(allowed)
    {
        return Err(Error::config(format!("{name:?} is not a valid {what} name")));
    }
    Ok(())
}

pub(super) fn parse_port(text: &str) -> Result<u16, Error> {
    let port = text.parse().ok().filter(|&port| port != 0);
    port.ok_or_else(|| Error::config(format!("{text:?} is not a port number")))
}

fn split_off(text: &str, separator: char) -> (Option<String>, &str) {
    text.rsplit_once(separator).map_or((None, text), |(head, tail)| (Some(head.to_owned()), tail))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_forms_of_a_jump_host() {
        for (chain, user, host, port, before) in [
            ("gate", None, "gate", None, None),
            ("a,b, ops@gate:2200", Some("ops"), "gate", Some(2200), Some("a,b")),
            ("ssh://ops@corp@[2001:db8::1]:2", Some("ops@corp"), "2001:db8::1", Some(2), None),
            ("2001:db8::1", None, "2001:db8::1", None, None),
        ] {
            let hop = Destination::last_of_chain(chain).unwrap();
            let read = (hop.user.as_deref(), &*hop.host, hop.port, hop.proxy_jump.as_deref());
            assert_eq!(read, (user, host, port, before));
        }
        assert!(Destination::last_of_chain("gate:ssh").is_err());
    }

    #[test]
    fn refuses_names_that_a_shell_or_ssh_would_interpret() {
        for name in ["", "-oX=y", "a b", "a\nb", "$(id)", "a;b", "a'b", "`a`", "*", "a,b"] {
            assert!(Destination { host: name.into(), ..Default::default() }.check().is_err());
            let user = Some(name.into());
            assert!(Destination { host: "a".into(), user, ..Default::default() }.check().is_err());
        }
    }
}
