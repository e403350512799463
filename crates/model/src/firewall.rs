//! The nodes' own firewalls, and the traffic that a cluster needs through them.

use std::{fmt, net::Ipv4Addr, ops::RangeInclusive};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::{Cluster, Cni, Node, Preset, ProxyMode, Survey};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FirewallMode {
    /// Add what the cluster needs to each firewall that is active.
    #[default]
    Open,
    Leave,
}

/// What keeps a node's policy of turning packets away.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Firewall {
    Ufw,
    Firewalld,
    Nftables,
    Iptables,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Traffic {
    Tcp(RangeInclusive<u16>),
    Udp(RangeInclusive<u16>),
    /// An IP protocol that has no ports, by its number.
    Protocol(u8),
    Any,
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, ports) = match self {
            Self::Tcp(ports) => ("TCP", ports),
            Self::Udp(ports) => ("UDP", ports),
            Self::Protocol(number) => return write!(f, "IP protocol {number}"),
            Self::Any => return f.write_str("all traffic"),
        };
        match ports.start() == ports.end() {
            true => write!(f, "{name} {}", ports.start()),
            false => write!(f, "{name} {}-{}", ports.start(), ports.end()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Callers {
    Anybody,
    Nodes,
    ControlPlanes,
}

/// Something that a node serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opening {
    pub purpose: &'static str,
    pub traffic: Traffic,
    pub callers: Callers,
    /// False for what only some pod networks or Services use, which preflight then does not try.
    pub is_certain: bool,
}

/// Between nodes, for Calico, Cilium and Flannel. A manifest does not say which it needs.
const OTHER_NETWORKS: [Traffic; 7] = [
    Traffic::Tcp(179..=179),
    Traffic::Tcp(4240..=4240),
    Traffic::Tcp(5473..=5473),
    Traffic::Udp(4789..=4789),
    Traffic::Udp(6081..=6081),
    Traffic::Udp(8472..=8472),
    Traffic::Protocol(4),
];

impl Cluster {
    pub fn openings(&self, node: &Node) -> Vec<Opening> {
        use {Callers::*, Traffic::*};
        let tcp = |port| Tcp(port..=port);
        let mut certain = vec![("kubelet", tcp(10250), Nodes)];
        if node.is_control_plane() {
            certain.push(("API", tcp(self.kubernetes.api_port), Anybody));
            certain.push(("etcd", Tcp(2379..=2380), ControlPlanes));
            if let Some(vip) = &self.vip {
                certain.push(("API", tcp(vip.port), Anybody));
                certain.push(("VRRP", Protocol(112), ControlPlanes));
            }
        }
        let ports = self.node_ports();
        let mut possible =
            vec![("NodePorts", Tcp(ports.clone()), Anybody), ("NodePorts", Udp(ports), Anybody)];
        if node.is_control_plane() && self.ntp.is_empty() {
            possible.push(("NTP", Udp(123..=123), Nodes));
        }
        match self.network.cni {
            Cni::Routed | Cni::Calico | Cni::Cilium => {}
            Cni::Flannel => certain.push(("pod network", Udp(8472..=8472), Nodes)),
            Cni::Manifest(_) | Cni::None => {
                possible.extend(OTHER_NETWORKS.map(|traffic| ("pod network", traffic, Nodes)))
            }
        }
        let chosen = self.addons.iter().filter(|addon| addon.preset == Some(&addon.name));
        for preset in chosen.filter_map(|addon| Preset::named(&addon.name)) {
            let needed = if preset.is_network() { &mut certain } else { &mut possible };
            needed.extend(preset.ports.iter().map(|it| (preset.name, it.clone(), Nodes)));
        }
        let master = self.salt.as_ref().map(|salt| &salt.master);
        if let Some(master) = master.filter(|it| it.node.as_ref() == Some(&node.name)) {
            let given =
                master.setup.as_ref().and_then(|it| it.settings.get("publish_port")?.as_u64());
            let publish = given
                .and_then(|port| port.try_into().ok())
                .unwrap_or(crate::DEFAULT_SALT_PUBLISH_PORT);
            possible.extend([master.port, publish].map(|port| ("Salt", tcp(port), Nodes)));
        }
        let opening = |is_certain| {
            move |(purpose, traffic, callers)| Opening { purpose, traffic, callers, is_certain }
        };
        let certain = certain.into_iter().map(opening(true));
        certain.chain(possible.into_iter().map(opening(false))).collect()
    }

    /// The API server's default, unless a patch moves it.
    fn node_ports(&self) -> RangeInclusive<u16> {
        const FLAG: &str = "service-node-port-range";
        let given = self.kubernetes.patches.iter().rev().find_map(|patch| {
            let flags = &patch["apiServer"]["extraArgs"];
            let listed = flags.as_array().and_then(|all| all.iter().rfind(|it| it["name"] == FLAG));
            let (first, last) =
                listed.map_or(&flags[FLAG], |flag| &flag["value"]).as_str()?.split_once('-')?;
            Some(first.parse().ok()?..=last.parse().ok()?)
        });
        given.unwrap_or(30000..=32767)
    }
}

/// Lets packets pass. An empty list stands for any address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirewallRule {
    pub purpose: &'static str,
    pub traffic: Traffic,
    pub from: Vec<Ipv4Net>,
    pub to: Vec<Ipv4Net>,
}

/// All that one node's firewall must let pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirewallRules {
    pub input: Vec<FirewallRule>,
    pub output: Vec<FirewallRule>,
    pub pods: Ipv4Net,
    /// The other nodes, which may call this one's pods.
    pub peers: Vec<Ipv4Net>,
    /// A packet that comes in here is not from a local pod, whatever it claims.
    pub uplink: String,
}

impl FirewallRules {
    /// Leaves it to the admin's rules who else may call the API.
    pub fn keep_api_inside(&mut self) {
        for rule in self.input.iter_mut().filter(|rule| rule.purpose == "API") {
            rule.from = [&self.peers[..], &[self.pods]].concat();
        }
    }
}

impl Survey {
    /// keepalived may use another interface than the cluster does.
    pub fn vrrp_address(&self, cluster: &Cluster, node: &Node) -> Option<Ipv4Net> {
        let vip = cluster.vip.as_ref().filter(|_| node.is_control_plane())?;
        let facts = self.facts.get(&node.name)?;
        let named = facts.interfaces.iter().find(|it| Some(&it.name) == vip.interface.as_ref());
        let own = named.and_then(|interface| interface.addresses.first().copied());
        own.or_else(|| Some(facts.interface_reaching(vip.address)?.1))
    }

    fn source_addresses(&self, cluster: &Cluster, node: &Node) -> Vec<Ipv4Addr> {
        let leg = self.vrrp_address(cluster, node).map(|it| it.addr());
        let mut all = Vec::from_iter(self.address_of(node).into_iter().chain(leg));
        all.dedup();
        all
    }

    /// `unlisted` are the members that the file leaves out.
    pub fn firewall_rules(
        &self,
        cluster: &Cluster,
        node: &Node,
        uplink: &str,
        unlisted: &[Ipv4Addr],
    ) -> FirewallRules {
        let others = |is_meant: fn(&Node) -> bool| {
            let nodes = cluster.nodes.iter().filter(|it| it.name != node.name && is_meant(it));
            Vec::from_iter(
                nodes.flat_map(|it| self.source_addresses(cluster, it)).map(Ipv4Net::from),
            )
        };
        let (mut peers, planes) = (others(|_| true), others(Node::is_control_plane));
        peers.extend(unlisted.iter().copied().map(Ipv4Net::from));
        let (pods, services) = (cluster.network.pod_subnet, cluster.network.service_subnet);
        let rule = |purpose, traffic, from: &[Ipv4Net], to: &[Ipv4Net]| FirewallRule {
            purpose,
            traffic,
            from: from.to_vec(),
            to: to.to_vec(),
        };

        // Where VRRP has an interface of its own, only a control plane that answers can give its address there.
        let is_unseen = cluster.control_planes().any(|it| !self.facts.contains_key(&it.name));
        let leg =
            self.vrrp_address(cluster, node).filter(|it| Some(it.addr()) != self.address_of(node));
        let unseen = Vec::from_iter(leg.filter(|_| is_unseen).map(|it| it.trunc()));

        let mut input = Vec::new();
        for Opening { purpose, traffic, callers, .. } in cluster.openings(node) {
            let from = match callers {
                Callers::Anybody => Vec::new(),
                // Pods such as metrics-server call it too.
                _ if purpose == "kubelet" => [&peers[..], &[pods]].concat(),
                _ if purpose == "VRRP" => [&planes[..], &unseen].concat(),
                Callers::Nodes => peers.clone(),
                Callers::ControlPlanes => planes.clone(),
            };
            if callers == Callers::Anybody || !from.is_empty() {
                input.push(rule(purpose, traffic, &from, &[]));
            }
        }
        // In this mode the Services' addresses are the node's own.
        if cluster.network.proxy_mode == ProxyMode::Ipvs {
            input.push(rule("Services", Traffic::Any, &[pods], &[services]));
        }

        let vip = cluster.vip.iter().map(|vip| Ipv4Net::from(vip.address));
        let servers = Vec::from_iter(peers.iter().copied().chain(vip));
        let mut output = vec![rule("pods and Services", Traffic::Any, &[], &[pods, services])];
        let called = cluster.control_planes().flat_map(|other| cluster.openings(other));
        for Opening { purpose, traffic, callers, .. } in called.filter(|_| !servers.is_empty()) {
            // An adopted cluster's adverts may go to a multicast group.
            let to = if purpose == "VRRP" { &[][..] } else { &servers };
            let rule = rule(purpose, traffic, &[], to);
            let calls = callers != Callers::ControlPlanes || node.is_control_plane();
            if calls && !output.contains(&rule) {
                output.push(rule);
            }
        }
        if let Some(endpoint) = &cluster.endpoint {
            let to = Vec::from_iter(endpoint.host.parse::<Ipv4Addr>().ok().map(Ipv4Net::from));
            output.push(rule("API", Traffic::Tcp(endpoint.port..=endpoint.port), &[], &to));
        }
        FirewallRules { input, output, pods, peers, uplink: uplink.to_owned() }
    }
}

/// A port that one node needs on another, and cannot reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockedPath {
    pub from: String,
    pub to: String,
    pub purpose: &'static str,
    pub traffic: Traffic,
    /// Such as `timed out`.
    pub how: String,
}

impl fmt::Display for BlockedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, purpose, traffic, how } = self;
        write!(f, "{from} to {to}, {traffic} ({purpose}): {how}")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Role, Version, Vip};

    fn cluster() -> Cluster {
        let nodes = [(11, Role::ControlPlane), (12, Role::ControlPlane), (21, Role::Worker)]
            .map(|(host, role)| Node::new(&format!("n{host}"), &format!("192.0.2.{host}"), role));
        let vip = Some(Vip::new(Ipv4Addr::new(192, 0, 2, 58)));
        Cluster { vip, ..Cluster::new("lab", Version::new(1, 34, 3), nodes.into()) }
    }

    fn input(cluster: &Cluster, node: usize) -> Vec<String> {
        let rules = Survey::default().firewall_rules(cluster, &cluster.nodes[node], "eth0", &[]);
        let line = |rule: &FirewallRule| format!("{} {:?}", rule.traffic, rule.from);
        rules.input.iter().map(line).collect()
    }

    #[test]
    fn only_the_api_and_node_ports_are_open_to_strangers() {
        let expected = [
            "TCP 10250 [192.0.2.12/32, 192.0.2.21/32, 10.244.0.0/16]",
            "TCP 6443 []",
            "TCP 2379-2380 [192.0.2.12/32]",
            "TCP 16443 []",
            "IP protocol 112 [192.0.2.12/32]",
            "TCP 30000-32767 []",
            "UDP 30000-32767 []",
            "UDP 123 [192.0.2.12/32, 192.0.2.21/32]",
        ];
        assert_eq!(input(&cluster(), 0), expected);
        assert_eq!(input(&cluster(), 2).len(), 3);
    }

    #[test]
    fn with_no_other_control_plane_etcd_is_open_to_nobody() {
        let mut cluster = cluster();
        cluster.nodes.truncate(1);
        let rules = input(&cluster, 0).join("; ");
        assert!(!["2379", "112", "123"].iter().any(|port| rules.contains(port)), "{rules}");
    }

    #[test]
    fn node_ports_follow_a_patch_in_either_format() {
        let listed = json!([{ "name": "service-node-port-range", "value": "20000-22767" }]);
        for flags in [listed, json!({ "service-node-port-range": "20000-22767" })] {
            let mut cluster = cluster();
            cluster.kubernetes.patches.push(json!({ "apiServer": { "extraArgs": flags } }));
            assert_eq!(cluster.node_ports(), 20000..=22767);
        }
    }
}
