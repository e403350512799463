//! The settings of a VRRP group. Members that disagree on them do not hear each other, and each takes the VIP.

use crate::framework::prelude::*;

const MANAGED: &str = "# Managed by kubewright.";
const ADOPTED: &str = "# The VRRP settings are those that the cluster was adopted with.";
/// VRRP carries no more.
pub(super) const PASSWORD_LENGTH: usize = 8;
const PRIORITY: u8 = 150;

/// A keepalived.conf.
#[derive(Clone, Copy)]
pub(super) struct Config<'a>(pub(super) &'a str);

impl<'a> Config<'a> {
    pub(super) fn is_managed(self) -> bool {
        self.0.starts_with(MANAGED)
    }

    pub(super) fn is_adopted(self) -> bool {
        self.0.contains(ADOPTED)
    }

    /// What follows `key` on the first line that has it.
    fn after(self, key: &str) -> Option<&'a str> {
        let lines = self.0.lines().filter(|line| !line.trim_start().starts_with(['#', '!']));
        lines.flat_map(|line| line.split_inclusive('{')).find_map(|part| {
            let rest = part.trim_start().strip_prefix(key)?;
            (rest.is_empty() || rest.starts_with([' ', '\t', '{'])).then(|| rest.trim())
        })
    }

    pub(super) fn word(self, key: &str) -> Option<&'a str> {
        self.after(key)?.split([' ', '\t', '{', '}', '#', '!']).next().filter(|w| !w.is_empty())
    }

    /// As it must be written to mean the same, but no longer than counts.
    pub(super) fn password(self) -> Option<String> {
        let cut = |text: &str| text.chars().take(PASSWORD_LENGTH).collect::<String>();
        let rest = self.after("auth_pass")?;
        match rest.strip_prefix('"') {
            Some(quoted) => Some(format!("\"{}\"", cut(quoted.split('"').next()?))),
            None => rest.split_whitespace().next().map(cut),
        }
    }

    fn priority(self) -> Option<u8> {
        self.word("priority")?.parse().ok()
    }

    pub(super) fn mentions(self, address: &str) -> bool {
        self.0.split([' ', '\t', '\r', '\n', '/', '{', '}']).any(|word| word == address)
    }
}

/// What most of `values` are. The last wins a tie.
pub(super) fn commonest<T: PartialEq + Clone>(values: &[T]) -> Option<T> {
    values.iter().max_by_key(|one| values.iter().filter(|other| other == one).count()).cloned()
}

/// The template's `vrrp`, for a group that kubewright started.
pub(super) fn own_group(router_id: u8, password: &str) -> Value {
    json!({
        "remark": null,
        "instance": "kubernetes",
        "router_id": router_id,
        "interval": "1",
        "version": null,
        "unicast": true,
        "multicast_group": null,
        "auth_type": "PASS",
        "password": password,
        "preempt": true,
        "priority": PRIORITY,
        "penalty": 50,
    })
}

/// The template's `vrrp`, for a group that was running before. `configs` lists the VIP's holder last; `own` is
/// None on a new balancer, which ranks lowest. Under another instance name, a reload would drop the VIP.
pub(super) fn adopted_group(configs: &[Config<'_>], own: Option<Config<'_>>) -> Option<Value> {
    let shared = |config: &Config<'_>| {
        Some(json!({
            "router_id": config.word("virtual_router_id")?.parse::<u8>().ok()?,
            "interval": config.word("advert_int").unwrap_or("1"),
            "version": config.word("version").or(config.word("vrrp_version")),
            "unicast": config.after("unicast_peer").is_some(),
            "multicast_group": config.word("vrrp_mcast_group4"),
            "auth_type": config.word("auth_type").unwrap_or("PASS"),
            "password": config.password(),
        }))
    };
    let mut group = commonest(&configs.iter().filter_map(shared).collect::<Vec<_>>())?;
    let model = own.or(configs.last().copied())?;
    let lowest = configs.iter().filter_map(|config| config.priority()).min();
    // 255 would make the node the address's owner, which no script can take it from.
    let priority = own.and_then(Config::priority).or(lowest).unwrap_or(100).clamp(2, 254);
    group["remark"] = json!(ADOPTED);
    group["instance"] = json!(model.word("vrrp_instance")?);
    group["preempt"] = json!(model.after("nopreempt").is_none());
    group["priority"] = json!(priority);
    // Whatever the others' priorities are, a node that reaches no API server must rank below them.
    group["penalty"] = json!(priority - 1);
    Some(group)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_majority_and_then_the_holder_decide() {
        assert_eq!(commonest(&["right", "right", "altered"]), Some("right"));
        assert_eq!(commonest(&["backup", "holder"]), Some("holder"));
    }

    #[test]
    fn a_password_is_read_as_keepalived_reads_it() {
        for (line, password) in [
            ("  auth_pass long@password", Some("long@pas")),
            ("authentication { auth_pass short }", Some("short")),
            ("auth_pass \"two words here\"", Some("\"two word\"")),
            ("# auth_pass old", None),
        ] {
            assert_eq!(Config(line).password().as_deref(), password, "{line}");
        }
    }

    #[test]
    fn a_longer_address_is_another_address() {
        assert!(Config("{ 192.0.2.5/24 }").mentions("192.0.2.5"));
        assert!(!Config("{ 192.0.2.58/24 }").mentions("192.0.2.5"));
    }
}
