//! Lists with no header: addresses, ranges, logins and /etc/hosts lines, with names and roles in any order.

use std::{collections::HashSet, net::IpAddr};

use kubewright_model::Role;

use super::{found::Found, ranges, words};
use crate::{NodeDraft, Problem, check::syntax, problem::quoted};

/// Names that are far more often a login than a host.
const LOGINS: [&str; 5] = ["root", "ubuntu", "debian", "admin", "ec2-user"];

pub(super) fn read(text: &str) -> Result<Found, Problem> {
    let mut found = Found::default();
    let mut heading = None;
    let mut named_by_role = Vec::new();
    for (line, written) in (1..).zip(words::plain(text).lines()) {
        let written = written.split('#').next().unwrap_or_default().trim();
        let joined = written.replace(" - ", "-");
        let is_range = |word: &str| word.split('-').all(syntax::is_numeric) && word.contains('-');
        let written = if joined.split(' ').any(is_range) { &joined } else { written };
        let words: Vec<&str> = written
            .split([' ', '\t', ',', ';', '|'])
            .map(|word| word.trim_matches(['"', '\'']))
            .filter(|word| !word.chars().all(|c| "-*=•".contains(c)))
            .collect();
        if words.is_empty() {
            continue;
        }
        let is_plural_role = words.len() == 1
            && written.ends_with(['s', 'S'])
            && words::role_named(written).is_some();
        if (written.ends_with(':') || is_plural_role)
            && !words.iter().any(|word| ranges::is_address(word))
        {
            heading = words::role_named(written);
            if heading.is_none() {
                found.note(line, "skipped, as it is a heading that names no role");
            }
            continue;
        }
        if is_hosts_boilerplate(&words) {
            found.note(
                line,
                format!("skipped {}, which is not another machine's address", words[0]),
            );
            continue;
        }
        if words.len() == 1 && !written.contains(['.', ':', '@', '[']) {
            found.warn(
                line,
                format!(
                    "took {} for a host name or an ssh alias, as it has no address",
                    quoted(words[0])
                ),
            );
        }
        let sorted = Sorted::of(&words);
        match sorted.nodes(heading, line, &mut found) {
            Ok(nodes) => {
                for node in nodes {
                    if let ("", [word]) = (node.name.as_str(), &sorted.roles[..]) {
                        named_by_role.push((found.rows.len(), (*word).to_owned()));
                    }
                    found.add(line, node)?;
                }
            }
            Err(cause) => found.refuse(line, cause)?,
        }
    }
    // In /etc/hosts, `192.0.2.11 master` gives a name. It is a mere role once any such word repeats.
    let distinct: HashSet<&String> = named_by_role.iter().map(|(_, word)| word).collect();
    if distinct.len() == named_by_role.len() {
        for (row, word) in named_by_role.iter().filter(|(_, word)| syntax::is_dns_name(word)) {
            found.rows[*row].node.name.clone_from(word);
        }
    }
    Ok(found)
}

fn is_hosts_boilerplate(words: &[&str]) -> bool {
    let is_special = |ip: IpAddr| {
        ip.is_loopback()
            || ip.is_multicast()
            || ip.is_unspecified()
            || ip == std::net::Ipv4Addr::BROADCAST
    };
    matches!(words, [address, name, ..] if name.starts_with("ip6-") || address.parse().is_ok_and(is_special))
}

/// The words of one line, by what they seem to be.
#[derive(Default)]
struct Sorted<'a> {
    addresses: Vec<&'a str>,
    roles: Vec<&'a str>,
    names: Vec<&'a str>,
    user: Option<&'a str>,
    port: Option<&'a str>,
    /// Never shown, since a password may be among them.
    unused: usize,
    /// As in `192.0.2.11,12,13`.
    has_stray_number: bool,
}

impl<'a> Sorted<'a> {
    fn of(words: &[&'a str]) -> Self {
        let mut sorted = Self::default();
        let mut after_user = false;
        for (index, &word) in words.iter().enumerate() {
            let word = word.strip_suffix(':').filter(|_| !word.ends_with("::")).unwrap_or(word);
            let is_number = word.trim_end_matches(['.', ')']).parse::<u16>().is_ok();
            let follows_user = std::mem::take(&mut after_user);
            let is_login = word.contains('@')
                && (follows_user || !sorted.addresses.is_empty() && !word.contains('.'));
            if ranges::is_address(word) && !is_login {
                sorted.addresses.push(word);
            } else if words::role_named(word).is_some() && words.len() > 1 {
                sorted.roles.push(word);
            } else if is_number
                && index > 0
                && sorted.port.is_none()
                && (word.ends_with("22") || (word.len() > 3 && !follows_user))
            {
                sorted.port = Some(word);
            } else if is_number && index > 0 && !follows_user {
                sorted.has_stray_number = true;
            } else if follows_user || is_login || (is_number && words.len() > 1) {
                sorted.unused += 1;
            } else if LOGINS.contains(&word)
                && (word == "root" || !sorted.names.is_empty())
                && index > 0
            {
                (sorted.user, after_user) = (Some(word), true);
            } else {
                sorted.names.push(word);
            }
        }
        if sorted.addresses.is_empty() {
            let only = sorted.names.len() == 1;
            (sorted.addresses, sorted.names) =
                sorted.names.iter().partition(|name| only || name.contains(['.', ':']));
        }
        sorted
    }

    fn nodes(
        &self,
        heading: Option<Role>,
        line: usize,
        found: &mut Found,
    ) -> Result<Vec<NodeDraft>, String> {
        if self.addresses.is_empty() {
            return Err("no address on this line; put # before a line that is not a node".into());
        }
        if self.has_stray_number {
            return Err("a number here could be a port or an address; write \
                192.0.2.11:22 or 192.0.2.11-13, or add a header row"
                .into());
        }
        if self.addresses.len() > 1 && !self.names.is_empty() {
            return Err(
                "several addresses and a name; give each node its own line, or add a header row"
                    .into(),
            );
        }
        // /etc/hosts puts the full name before the short one.
        let name = match self.names[..] {
            [full, short, ..] if full.split('.').next() == Some(short) => short,
            _ => self.names.first().copied().unwrap_or_default(),
        };
        let unused = self.unused + self.names.len().saturating_sub(1);
        if unused > 0 {
            found.warn(
                line,
                format!(
                    "{unused} more word(s) on this line were not used; a header \
                row would say what they are"
                ),
            );
        }
        for (what, word) in [("user", self.user), ("SSH port", self.port)] {
            if let Some(word) = word {
                found.note(line, format!("took {} for the {what}", quoted(word)));
            }
        }
        let role = words::role_listed(&self.roles.join(",")).or(heading);
        let mut nodes = Vec::new();
        for address in &self.addresses {
            nodes.extend(ranges::nodes(address, name)?);
            if nodes.len() > crate::MAX_NODES {
                break;
            }
        }
        for node in &mut nodes {
            node.role = role.map(|role| role.to_string()).unwrap_or_default();
            for (field, word) in [(&mut node.ssh.user, self.user), (&mut node.ssh.port, self.port)]
            {
                if field.is_empty() {
                    *field = word.unwrap_or_default().to_owned();
                }
            }
        }
        Ok(nodes)
    }
}
