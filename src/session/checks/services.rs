//! What Services rest on, as far as a node can tell without a pod: the network's agent, forwarding and kube-proxy.

use std::{net::Ipv4Addr, time::Duration};

use kubewright_model::{Check, Cni, Function, Packet, PacketKind, ids::finding::*};
use kubewright_node::{
    api::{ADMIN_CONF, objects::Pod},
    checks::Vitals,
    net::Reach,
};

use super::{
    site::{Member, SYSTEM_APPS, Site},
    verdict::{Verdict, failed, untested},
};

/// A link that a starting pod has just brought is down, or lacks its address or its bridge, for less than this.
const TO_SET_UP: Duration = Duration::from_secs(2);

pub(super) async fn all(site: &Site<'_>) -> Vec<Check> {
    let (agents, forwarding, proxies, services) = tokio::join!(
        agents(site),
        site.on_each(Function::Forwarding, |member| forwards(site, member)),
        proxies(site),
        site.on_each(Function::Services, |member| api_service(site, member))
    );
    [agents, forwarding, proxies, services].concat()
}

async fn agents(site: &Site<'_>) -> Vec<Check> {
    let selector = match site.network.cni {
        Cni::Routed => return Vec::new(),
        Cni::Flannel => "app%3Dflannel",
        _ => "k8s-app+in+(calico-node,canal,cilium,flannel,kube-router)",
    };
    // The API server's cache answers this without reading every pod from etcd.
    let path = format!("/api/v1/pods?resourceVersion=0&labelSelector={selector}");
    let pods: Verdict<Vec<Pod>> = async { Ok(site.api()?.list(&path).await?) }.await;
    let is_unknown = matches!(site.network.cni, Cni::Manifest(_) | Cni::None);
    if is_unknown && pods.as_ref().is_ok_and(Vec::is_empty) {
        return Vec::new();
    }
    let judge = |name: &str| {
        let miss = match pods
            .as_ref()
            .map_err(Clone::clone)?
            .iter()
            .find(|it| it.spec.node_name == name)
        {
            None => failed!("The pod network has no pod of its own on {name}."),
            Some(pod) if pod.is_stuck() => {
                failed!(
                    "The pod network's agent on {name} keeps failing: {}",
                    pod.trouble().unwrap_or_default()
                )
            }
            Some(_) => return Ok(()),
        };
        Err(miss.caused_by(CNI_FAILING))
    };
    site.on_each(Function::NetworkAgent, |member| std::future::ready(judge(member.name))).await
}

fn link_faults(site: &Site<'_>, name: &str, vitals: &Vitals) -> Vec<String> {
    let down = vitals.down.iter();
    let mut faults = Vec::from_iter(
        down.map(|link| format!("The pod network's link {link} is down on {name}.")),
    );
    if matches!(site.network.cni, Cni::Routed | Cni::Flannel) {
        if vitals.has_bare_bridge {
            faults.push(format!("The pods' bridge cni0 on {name} has no address."));
        }
        for link in &vitals.unplugged {
            faults.push(format!("A pod's link {link} on {name} is not on the bridge cni0."));
        }
    }
    faults
}

/// A test pod would mend the bridge for itself, and hide that the pods before it are cut off.
async fn has_links(site: &Site<'_>, member: &Member<'_>) -> Verdict {
    let before = link_faults(site, member.name, member.vitals()?);
    if before.is_empty() {
        return Ok(());
    }
    tokio::time::sleep(TO_SET_UP).await;
    let after = link_faults(site, member.name, &member.machine.vitals().await?);
    match after.iter().find(|fault| before.contains(fault)) {
        Some(fault) => Err(failed!("{fault}").caused_by(POD_NETWORK_BROKEN)),
        None => Ok(()),
    }
}

async fn forwards(site: &Site<'_>, member: &Member<'_>) -> Verdict {
    let (name, vitals) = (member.name, member.vitals()?);
    let has_link = |link: &str| member.facts.interfaces.iter().any(|it| it.name == link);
    let is_off = |sysctl: &str| vitals.off.iter().any(|it| it == sysctl);
    if is_off("ip_forward") {
        return Err(failed!("net.ipv4.ip_forward is 0 on {name}.").caused_by(IP_FORWARD_OFF));
    } else if is_off("bridge-nf-call-iptables") && has_link("cni0") {
        let miss = failed!("net.bridge.bridge-nf-call-iptables is 0 on {name}.");
        return Err(miss.caused_by(BRIDGE_NF_CALL_OFF));
    }
    let address = site.snapshot.survey.address_of(member.node);
    let own = address.and_then(|address| member.facts.interface_holding(address));
    let mut links = own.map(|it| it.name.as_str()).into_iter().chain(["cni0", "flannel.1"]);
    if let Some(link) = links.find(|link| is_off(&format!("conf/{link}/forwarding"))) {
        let miss = failed!(
            "{name} forwards nothing that arrives on {link}: net.ipv4.conf.{link}.forwarding is 0, and must be 1."
        );
        return Err(miss.caused_by(FORWARDING_BLOCKED));
    }
    member.require_ready()?;
    has_links(site, member).await?;
    // eBPF may take pods' packets past iptables.
    if has_link("cilium_host") || has_link("bpfin.cali") {
        return Ok(());
    }
    let pod_of = |member: &Member| {
        let range = member.live.and_then(|live| live.pod_range).unwrap_or(site.network.pod_subnet);
        Ipv4Addr::from(u32::from(range.network()) + 2)
    };
    let other = site.members.iter().find(|it| it.name != name).unwrap_or(member);
    let (own, other) = (pod_of(member), pod_of(other));
    let packets = [(own, other), (other, own)].map(|(from, to)| Packet {
        from,
        to,
        kind: PacketKind::Tcp(None),
    });
    match packets.iter().find_map(|packet| packet.dropped_by(&vitals.rules, "FORWARD")) {
        None => Ok(()),
        Some(rule) => {
            Err(failed!("The firewall on {name} drops the traffic of pods, with `{rule}`.")
                .caused_by(FORWARDING_BLOCKED))
        }
    }
}

/// Its rules outlive it, so traffic alone does not show that it has gone.
async fn proxies(site: &Site<'_>) -> Vec<Check> {
    let is_lacking = |it: &Member| !it.runs("kube-proxy") && it.require_ready().is_ok();
    if site.members.iter().any(is_lacking)
        && let Err(miss) = daemon_set(site).await
    {
        return vec![miss.into_check(Function::KubeProxy, None)];
    }
    site.on_each(Function::KubeProxy, |member| proxy(site, member)).await
}

async fn daemon_set(site: &Site<'_>) -> Verdict {
    let (client, survey) = (site.api()?, &site.snapshot.survey);
    let Some((plane, _)) = site.servers().first().copied() else { return Ok(()) };
    let api =
        plane.machine.api(ADMIN_CONF, client.server().strip_prefix("https://").map(Into::into));
    if !kubewright_steps::needs_kube_proxy(&api, site.cluster, survey).await? {
        return Err(untested!("This cluster does without kube-proxy."));
    }
    match client.get(&format!("{SYSTEM_APPS}/daemonsets/kube-proxy")).await? {
        Some(_) => Ok(()),
        None => Err(failed!(
            "The DaemonSet kube-proxy is gone, so no change to a Service takes effect."
        )
        .caused_by(KUBE_PROXY_MISSING)),
    }
}

async fn proxy(site: &Site<'_>, member: &Member<'_>) -> Verdict {
    member.require_ready()?;
    site.api()?;
    let name = member.name;
    let Some(why) = member.ill_health("kube-proxy", 10256, "/livez").await else { return Ok(()) };
    let pod = site.pods("kube-proxy").into_iter().find(|pod| pod.spec.node_name == name);
    Err(match pod.map(Pod::trouble) {
        None => failed!("kube-proxy's DaemonSet has no pod on {name}."),
        Some(Some(trouble)) => failed!("kube-proxy does not run on {name}: {trouble}"),
        Some(None) => failed!("kube-proxy on {name} fails its health check: {why}"),
    })
}

async fn api_service(site: &Site<'_>, member: &Member<'_>) -> Verdict {
    member.require_ready()?;
    site.api()?;
    let (name, address) = (member.name, site.network.api_address());
    match member.machine.reach(address, 443).await? {
        Reach::Open => Ok(()),
        reach => Err(failed!(
            "kube-proxy's rules do not take {name} to the Service `kubernetes` at {address}: {reach}"
        )),
    }
}
