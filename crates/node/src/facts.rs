//! Gathers a machine's facts in one round trip.

use std::{collections::HashMap, net::IpAddr};

use base64::{Engine, prelude::BASE64_STANDARD};
use ipnet::Ipv4Net;
use jiff::Timestamp;
use kubewright_model::{
    Facts, Failure, Interface, KubeState, Listener, LoginFacts, NodeRecord, Os, ProxyMode, Route,
    Setup, SpareDisk, TimeSource, containerd::Settings, failure, server_of,
};
use serde_json::Value;

use crate::{Machine, Pending, Script, boot, data_dirs, net::ROUTE_PROTOCOL};

const CAP_SYS_RESOURCE: u64 = 1 << 24;

/// Prints the first command of `facts.sh` that is still running.
const STUCK: &str = r#"pid=$(timeout 3 grep -lsxz KUBEWRIGHT_SURVEY=1 /proc/[0-9]*/environ | cut -d / -f 3 | sort -n | head -n 1)
timeout 3 tr '\0' ' ' <"/proc/$pid/cmdline""#;

impl Machine {
    /// The command that holds up `facts`.
    pub async fn stuck_command(&self) -> Result<String, Failure> {
        Ok(self.read(Script::new(STUCK)).await?.trim().chars().take(100).collect())
    }

    pub fn facts(&self) -> Pending<'_, Facts> {
        Box::pin(async move {
            let mut modules = [ProxyMode::Ipvs.modules(), ProxyMode::Nftables.modules()].concat();
            modules.extend(kubewright_model::PRESETS.iter().flat_map(|preset| preset.modules));
            let script = Script::new(concat!(
                include_str!("packages/query.sh"),
                include_str!("firewall/chains.sh"),
                include_str!("firewall/tables.sh"),
                include_str!("firewall/active.sh"),
                include_str!("boot/boot-state.sh"),
                include_str!("data_dirs/data-dir-state.sh"),
                include_str!("../scripts/kubelet-settings.sh"),
                include_str!("../scripts/facts.sh")
            ))
            .args(modules)
            .named("gathering facts");
            let report = self.read(script).await?;
            let login = self.login();
            let latency_ms = login.round_trip.as_millis() as u64;
            // The node reads its clock last, half a round trip before the reply arrives.
            let mut facts =
                parse(&report, Timestamp::now().as_millisecond() - latency_ms as i64 / 2)?;
            facts.login = LoginFacts {
                user: login.user.clone(),
                host: login.host.clone(),
                port: login.port,
                host_key: login.host_key.clone(),
                via_bastion: login.via_bastion,
                server_address: login.server_address,
                latency_ms,
            };
            Ok(facts)
        })
    }
}

/// Lines of `key value`; a key may come many times.
struct Report<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Report<'a> {
    fn all(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.get(key).into_iter().flatten().copied().filter(|value| !value.is_empty())
    }

    fn text(&self, key: &str) -> String {
        self.all(key).next().unwrap_or_default().to_owned()
    }

    fn list(&self, key: &str) -> Vec<String> {
        self.all(key).map(str::to_owned).collect()
    }

    fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    fn number(&self, key: &str) -> u64 {
        self.text(key).parse().unwrap_or_default()
    }

    fn json_list(&self, key: &str) -> Vec<Value> {
        serde_json::from_str(&self.text(key)).unwrap_or_default()
    }
}

fn parse(text: &str, now_ms: i64) -> Result<Facts, Failure> {
    let mut report = Report(HashMap::new());
    for line in text.lines() {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        report.0.entry(key).or_default().push(value.trim());
    }
    let recorded: Value = serde_json::from_str(&report.text("record")).unwrap_or_default();
    let record = report.all("record").next().map(record).transpose()?;
    let clock_offset_ms = report.number("clock-ms") as i64 - now_ms;
    let container = report.has("container");
    let capabilities = u64::from_str_radix(&report.text("capabilities"), 16).unwrap_or_default();
    let nameservers = report.all("nameserver").filter_map(|address| address.parse::<IpAddr>().ok());
    Ok(Facts {
        login: LoginFacts::default(),
        hostname: report.text("hostname"),
        machine_id: report.text("machine-id"),
        product_uuid: if container { String::new() } else { report.text("product-uuid") },
        os: Os {
            id: report.text("os-id"),
            version: report.text("os-version"),
            name: report.text("os-name"),
        },
        kernel: report.text("kernel"),
        architecture: report.text("architecture"),
        selinux: report.has("selinux"),
        fips: report.has("fips"),
        cpus: report.number("cpus") as u32,
        memory_mb: report.number("memory-kb") / 1024,
        disk_free_mb: report.number("disk-free-mb"),
        disk_total_mb: report.number("disk-total-mb"),
        data: data_dirs::parse(text),
        spare_disks: report.all("spare-disk").filter_map(spare_disk).collect(),
        proxy: report.all("proxy").find_map(proxy),
        boot: boot::parse(text),
        systemd: report.has("systemd"),
        container,
        cgroup_v2: report.text("cgroups") == "cgroup2fs",
        can_raise_limits: capabilities & CAP_SYS_RESOURCE != 0 && !report.has("user-namespace"),
        open_file_limit: report.number("open-files"),
        interfaces: report.json_list("addresses").iter().filter_map(interface).collect(),
        routes: report.json_list("routes").iter().filter_map(route).collect(),
        nameservers: nameservers.filter(|address| !address.is_loopback()).collect(),
        resolver: report.text("resolver"),
        clock_offset_ms,
        time_source: match report.text("time-source").as_str() {
            "managed" => TimeSource::Managed,
            "own" => TimeSource::Own,
            _ => TimeSource::None,
        },
        swap: report.list("swap"),
        missing_modules: report.list("missing-module"),
        listeners: report.all("listener").filter_map(listener).collect(),
        firewalls: report.all("firewall").filter_map(|name| name.parse().ok()).collect(),
        packages: report
            .all("package")
            .filter_map(|p| p.split_once(' '))
            .map(|(n, v)| (n.into(), v.into()))
            .collect(),
        kube: kube_state(&report, clock_offset_ms),
        setup: setup(&report),
        record,
        adoption: serde_json::from_value(recorded["adoption"].clone()).ok(),
        recorded_cni: recorded["cni"].as_str().map(str::to_owned),
        unfinished: report
            .all("unfinished")
            .filter_map(|it| serde_json::from_str(it).ok())
            .collect(),
        locked: report.has("locked"),
        stray_copies: report.list("stray-copy"),
    })
}

/// Of a record in a newer format, only the version can be relied on.
fn record(text: &str) -> Result<NodeRecord, Failure> {
    let damaged = |error| failure!("{} is damaged: {error}", crate::RECORD);
    let record: Value = serde_json::from_str(text).map_err(damaged)?;
    match record["version"].as_u64().and_then(|version| u32::try_from(version).ok()) {
        Some(version) if version > NodeRecord::VERSION => {
            Ok(NodeRecord { version, cluster: String::new(), node: String::new() })
        }
        _ => serde_json::from_value(record).map_err(damaged),
    }
}

/// The settings in containerd's configuration that somebody has chosen.
fn containerd_choices(report: &Report<'_>) -> Vec<String> {
    let settings = |key: &str| {
        let text = BASE64_STANDARD.decode(report.text(key)).unwrap_or_default();
        String::from_utf8_lossy(&text).parse::<Settings>()
    };
    let defaults = settings("containerd-defaults").unwrap_or_default();
    let lines = settings("containerd-config").map(|found| found.chosen(&defaults).lines());
    let lines = lines.unwrap_or_else(|why| vec![format!("cannot be read: {why}")]);
    lines.iter().map(|line| format!("/etc/containerd/config.toml: {line}")).collect()
}

fn setup(report: &Report<'_>) -> Setup {
    let first = |key: &str| report.all(key).next().map(str::to_owned);
    Setup {
        playbook: report.has("playbook"),
        admitted: report.has("certified") || report.has("deployed"),
        lacks_add_ons: report.has("etcd-data") && !report.has("deployed"),
        node_name: first("node-name"),
        advertised: report.text("advertised").parse().ok(),
        image_repository: first("image-repository"),
        cgroup_driver: first("cgroup-driver"),
        cni_configs: report.list("cni-config"),
        backends: report.all("backend").filter_map(|address| address.parse().ok()).collect(),
        router_id: report.text("router-id").parse().ok(),
        customised: [report.list("customised"), containerd_choices(report)].concat(),
        runs_workloads: report.has("workloads"),
    }
}

fn kube_state(report: &Report<'_>, clock_offset_ms: i64) -> KubeState {
    let issued = |second: i64| Timestamp::from_millisecond(second * 1000 - clock_offset_ms).ok();
    let state = KubeState {
        ca: report.all("ca").next().map(str::to_owned),
        admin_conf: report.has("admin-conf"),
        kubelet_conf: report.has("kubelet-conf"),
        static_pods: report.list("static-pod"),
        etcd_data: report.has("etcd-data"),
        api_port: report.text("api-port").parse().ok(),
        endpoint: report.all("endpoint").next().map(str::to_owned),
        server: report.all("server").next().map(str::to_owned),
        issued: report.text("issued").parse().ok().and_then(issued),
        completed: false,
    };
    // A `kubeadm reset` run by hand leaves our marker behind.
    KubeState { completed: report.has("completed-marker") && state.is_touched(), ..state }
}

fn interface(link: &Value) -> Option<Interface> {
    let network = |address: &Value| {
        format!("{}/{}", address["local"].as_str()?, address["prefixlen"]).parse().ok()
    };
    Some(Interface {
        name: link["ifname"].as_str().filter(|name| *name != "lo")?.to_owned(),
        mac: link["address"].as_str().unwrap_or_default().to_owned(),
        mtu: link["mtu"].as_u64()? as u32,
        addresses: link["addr_info"].as_array()?.iter().filter_map(network).collect(),
    })
}

fn route(route: &Value) -> Option<Route> {
    let destination = match route["dst"].as_str()? {
        "default" => Ipv4Net::default(),
        host if !host.contains('/') => Ipv4Net::from(host.parse::<std::net::Ipv4Addr>().ok()?),
        network => network.parse().ok()?,
    };
    let interface = route["dev"].as_str().unwrap_or_default().to_owned();
    Some(Route { destination, interface, ours: route["protocol"] == ROUTE_PROTOCOL })
}

fn spare_disk(line: &str) -> Option<SpareDisk> {
    let (size, path) = line.split_once(' ')?;
    let is_mounted = !path.starts_with("/dev/");
    Some(SpareDisk { path: path.to_owned(), is_mounted, free_mb: size.parse().ok()? })
}

fn proxy(url: &str) -> Option<String> {
    let ((scheme, _), (host, port)) = (url.split_once("://")?, server_of(url)?);
    Some(format!("{scheme}://{host}:{port}"))
}

/// A line of `ss -Hltnp`.
fn listener(line: &str) -> Option<Listener> {
    let (address, port) = line.split_whitespace().nth(3)?.rsplit_once(':')?;
    let pid = line.split_once("pid=").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    let process = line.split('"').nth(1).unwrap_or_default().to_owned();
    Some(Listener { address: address.to_owned(), port: port.parse().ok()?, process, pid })
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = r#"hostname debian
container
product-uuid of-the-host
capabilities 000000c0befcffff
memory-kb 2048000
addresses [{"ifname":"lo","mtu":65536,"addr_info":[]},{"ifname":"eth0","mtu":1500,"address":"02:00:00:00:00:0b","addr_info":[{"local":"192.0.2.11","prefixlen":24},{"local":"fe80::1","prefixlen":64}]}]
routes [{"dst":"192.0.2.0/24","dev":"eth0","protocol":"2"},{"dst":"10.96.0.0/12","dev":"eth0","protocol":"107"}]
nameserver 127.0.0.53
listener LISTEN 0 128 [::]:22 [::]:* users:(("sshd",pid=71,fd=4))
package kubeadm 1.33.4-1.1
ca 
clock-ms 1500
"#;

    #[test]
    fn reads_an_isolated_container() {
        let facts = parse(REPORT, 1000).unwrap();
        assert_eq!(
            (facts.memory_mb, facts.clock_offset_ms, facts.product_uuid.as_str()),
            (2000, 500, "")
        );
        assert!(
            !facts.can_raise_limits && !facts.has_default_route() && facts.nameservers.is_empty()
        );
        assert_eq!(facts.interfaces.len(), 1);
        assert_eq!(facts.interfaces[0].addresses, ["192.0.2.11/24".parse().unwrap()]);
        assert_eq!(facts.routes.iter().map(|route| route.ours).collect::<Vec<_>>(), [false, true]);
        assert_eq!(
            facts.listeners,
            [Listener { address: "[::]".into(), port: 22, process: "sshd".into(), pid: Some(71) }]
        );
        assert_eq!(facts.packages["kubeadm"], "1.33.4-1.1");
        assert_eq!(facts.kube, KubeState::default());
    }

    #[test]
    fn a_proxy_is_read_without_its_path_and_a_device_is_not_mounted() {
        let report = "proxy http://\nproxy http://p.example:3128/\nspare-disk 9 /dev/sdb\nspare-disk 8 /data";
        let facts = parse(report, 0).unwrap();
        assert_eq!(facts.proxy.unwrap(), "http://p.example:3128");
        let disks = facts.spare_disks.iter().map(|it| (&*it.path, it.is_mounted, it.free_mb));
        assert_eq!(Vec::from_iter(disks), [("/dev/sdb", false, 9), ("/data", true, 8)]);
    }

    #[test]
    fn a_damaged_record_is_not_taken_for_a_fresh_machine() {
        assert!(parse("record {\"vers", 0).unwrap_err().message.contains("node.json is damaged"));
    }

    #[test]
    fn the_first_record_opens_and_a_newer_one_gives_its_version() {
        let first = include_str!("../../../tests/fixtures/0.1.0/node.json");
        let facts = parse(&format!("record {first}"), 0).unwrap();
        let expected = NodeRecord { version: 1, cluster: "lab".into(), node: "master1".into() };
        assert_eq!(
            (facts.record, facts.adoption, facts.recorded_cni),
            (Some(expected), None, None)
        );
        assert_eq!(record(r#"{"version": 2, "cluster": {"id": 7}}"#).unwrap().version, 2);
        assert!(record(r#"{"version": 1}"#).unwrap_err().message.contains("damaged"));
    }
}
