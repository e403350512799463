//! Follows a packet through the rules that `iptables -S` prints.

use std::{collections::BTreeMap, net::Ipv4Addr};

use PacketKind::{Tcp, Vrrp};
use ipnet::Ipv4Net;

/// Between two machines or pods.
#[derive(Clone, Copy, Debug)]
pub struct Packet {
    pub from: Ipv4Addr,
    pub to: Ipv4Addr,
    pub kind: PacketKind,
}

#[derive(Clone, Copy, Debug)]
pub enum PacketKind {
    /// The first of a connection, to this port or to any.
    Tcp(Option<u16>),
    Vrrp,
}

struct Rule<'a> {
    line: &'a str,
    words: Vec<String>,
}

enum Fate<'a> {
    Dropped(&'a str),
    MayPass,
    Returned,
}

/// Chains cannot call each other in a ring, but the text may be anything.
const DEEPEST: usize = 16;

impl Packet {
    /// The rule or policy that is certain to turn it away, starting at a built-in chain.
    pub fn dropped_by<'a>(&self, rules: &'a str, chain: &str) -> Option<&'a str> {
        let mut chains = BTreeMap::<&str, Vec<Rule>>::new();
        for line in rules.lines() {
            if let Some((name, rest)) = line.strip_prefix("-A ").and_then(|it| it.split_once(' ')) {
                chains.entry(name).or_default().push(Rule { line, words: shlex::split(rest)? });
            }
        }
        match self.follow(&chains, chain, 0) {
            Fate::Dropped(rule) => Some(rule),
            Fate::MayPass => None,
            Fate::Returned => rules.lines().find(|line| *line == format!("-P {chain} DROP")),
        }
    }

    fn follow<'a>(
        &self,
        chains: &BTreeMap<&str, Vec<Rule<'a>>>,
        chain: &str,
        depth: usize,
    ) -> Fate<'a> {
        if depth > DEEPEST {
            return Fate::MayPass;
        }
        for Rule { line, words } in chains.get(chain).into_iter().flatten() {
            let Some(jump) = words.iter().rposition(|it| it == "-j" || it == "-g") else {
                continue;
            };
            let fits = self.fits(chain, &words[..jump]);
            if fits == Some(false) {
                continue;
            }
            let (fate, leaves) = match words.get(jump + 1).map_or("", String::as_str) {
                "DROP" | "REJECT" => (Fate::Dropped(line), false),
                "ACCEPT" | "NFQUEUE" => (Fate::MayPass, false),
                "RETURN" => (Fate::Returned, true),
                other => (self.follow(chains, other, depth + 1), words[jump] == "-g"),
            };
            match (fate, fits.is_some()) {
                (Fate::Dropped(rule), true) => return Fate::Dropped(rule),
                (Fate::MayPass, _) => return Fate::MayPass,
                (_, true) if leaves => return Fate::Returned,
                (_, false) if leaves => return Fate::MayPass,
                _ => {}
            }
        }
        Fate::Returned
    }

    /// None if that depends on something which is not known here, such as an interface or a mark.
    fn fits(&self, chain: &str, words: &[String]) -> Option<bool> {
        let (mut words, mut verdict) = (words.iter().map(String::as_str).peekable(), Some(true));
        while words.peek().is_some() {
            let is_negated = words.next_if_eq(&"!").is_some();
            let option = words.next().unwrap_or_default();
            let is_value = |word: &&str| option == "--comment" || !word.starts_with(['-', '!']);
            let value = words.next_if(is_value).unwrap_or_default();
            let holds = |address| Some(value.parse::<Ipv4Net>().ok()?.contains(address));
            let fits = match (option, self.kind) {
                ("-m" | "--comment", _) => Some(true),
                ("-s", _) => holds(&self.from),
                ("-d", _) => holds(&self.to),
                ("-p", Tcp(_)) => Some(value == "tcp"),
                ("-p", Vrrp) => Some(matches!(value, "112" | "vrrp")),
                ("-i" | "-o", _) if value == "lo" => Some(false),
                // An advert may count as new or as established.
                ("--ctstate" | "--state", Tcp(_)) => Some(value.split(',').any(|it| it == "NEW")),
                ("--dport" | "--dports", Tcp(port)) => port.map(|port| lists(value, port)),
                // kube-proxy marks only what goes to a Service.
                ("--mark", _) if chain == "KUBE-FORWARD" => Some(false),
                _ => None,
            };
            match fits.map(|fits| fits != is_negated) {
                Some(false) => return Some(false),
                Some(true) => {}
                None => verdict = None,
            }
        }
        verdict
    }
}

/// `list` is like `80,2379:2380`.
fn lists(list: &str, port: u16) -> bool {
    list.split(',').any(|range| {
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        first.parse().is_ok_and(|first: u16| first <= port)
            && last.parse().is_ok_and(|last: u16| port <= last)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const KUBE: &str = r#"-A FORWARD -m comment --comment "kubernetes forwarding rules" -j KUBE-FORWARD
-A KUBE-FORWARD -m conntrack --ctstate INVALID -j DROP
-A KUBE-FORWARD -m mark --mark 0x4000/0x4000 -j ACCEPT
-A KUBE-FORWARD -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT"#;
    const PODS: &str = "-A FORWARD -s 10.244.0.0/16 -d 10.244.0.0/16 -j ACCEPT";

    fn verdict(lines: &[&str], chain: &str, port: Option<u16>) -> Option<String> {
        verdict_on(Tcp(port), lines, chain)
    }

    fn verdict_on(kind: PacketKind, lines: &[&str], chain: &str) -> Option<String> {
        let packet = Packet { from: [10, 244, 1, 2].into(), to: [10, 244, 2, 2].into(), kind };
        packet.dropped_by(&lines.join("\n"), chain).map(str::to_owned)
    }

    #[test]
    fn only_a_drop_that_nothing_gets_ahead_of_is_named() {
        let forward = |lines: &[&str]| verdict(lines, "FORWARD", None);
        let (drop, policy) = ("-A FORWARD -j DROP", "-P FORWARD DROP");
        assert_eq!(forward(&[drop, KUBE, PODS]).unwrap(), drop);
        assert_eq!(forward(&[policy, KUBE]).unwrap(), policy);
        assert_eq!(forward(&[policy, KUBE, PODS, drop]), None);
        for unsure in [
            "-A FORWARD -m mark --mark 0x10000/0x10000 -j ACCEPT",
            "-A FORWARD -i lxc+ -j ACCEPT",
            "-A FORWARD -j A\n-A A -i cali+ -j RETURN\n-A A -j DROP\n-A FORWARD -j ACCEPT",
        ] {
            assert_eq!(forward(&[policy, unsure, drop]), None, "{unsure}");
        }
        assert_eq!(forward(&["-A FORWARD ! -d 10.244.0.0/16 -j DROP"]), None);
        assert_eq!(forward(&["-A FORWARD -p tcp -m tcp --dport 25 -j DROP"]), None);
    }

    #[test]
    fn an_advert_is_told_by_its_protocol_and_may_pass_as_established() {
        let input = |lines: &[&str]| verdict_on(Vrrp, lines, "INPUT");
        let (policy, drop) = ("-P INPUT DROP", "-A INPUT -p vrrp -j DROP");
        assert_eq!(input(&[drop]).unwrap(), drop);
        assert_eq!(verdict(&[drop], "INPUT", None), None);
        assert_eq!(input(&[policy, "-A INPUT -p tcp -j ACCEPT"]).unwrap(), policy);
        assert_eq!(input(&[policy, "-A INPUT -p 112 -j ACCEPT"]), None);
        assert_eq!(input(&[policy, "-A INPUT -m state --state ESTABLISHED -j ACCEPT"]), None);
    }

    #[test]
    fn a_port_is_found_in_a_list_and_behind_a_jump() {
        let rule =
            "-A site -p tcp -m multiport --dports 80,2379:2380 -j REJECT --reject-with tcp-reset";
        let rules = ["-A INPUT -i lo -j ACCEPT", "-A INPUT -j site", rule];
        assert_eq!(verdict(&rules, "INPUT", Some(2380)).unwrap(), rule);
        assert_eq!(verdict(&rules, "INPUT", Some(6443)), None);
    }
}
