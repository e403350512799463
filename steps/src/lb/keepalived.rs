//! Keeps the VIP on one control plane whose haproxy works.

use async_trait::async_trait;
use futures::future::try_join_all;
use kubewright_model::Failure;
use kubewright_node::{files::File, units::Refresh};
use rand::distr::{Alphanumeric, SampleString};
use serde_json::json;

use super::{MONITOR_ADDRESS, settings};
use crate::{
    Site,
    context::Context,
    desired::{Configure, Desired},
    step::Outcome,
    template::render,
};

pub(crate) const CONFIG: &str = "/etc/keepalived/keepalived.conf";
pub(crate) const CHECK: &str = "/etc/keepalived/check-haproxy";
/// VRRP carries no more.
const PASSWORD_LENGTH: usize = 8;

pub(crate) struct Keepalived;

/// The password that most balancers have. `configs` lists the VIP's holder last, and that one wins a tie.
fn password_in_use(configs: &[String]) -> Option<String> {
    let password = |config| {
        let mut words = str::split_whitespace(config).skip_while(|word| *word != "auth_pass");
        words
            .nth(1)
            .filter(|word| word.chars().all(|c| c.is_ascii_graphic() && !"#!\"{}".contains(c)))
    };
    let passwords: Vec<&str> = configs.iter().filter_map(|config| password(config)).collect();
    let commonest =
        passwords.iter().max_by_key(|one| passwords.iter().filter(|other| other == one).count());
    commonest.map(|password| password.chars().take(PASSWORD_LENGTH).collect())
}

/// Read back from the nodes, so that it needs no safe keeping on the jump host.
async fn password(site: &Site) -> Outcome<String> {
    let vip = settings(&site.cluster)?.address;
    let mut balancers: Vec<_> = site.reached_control_planes().collect();
    balancers.sort_by_key(|(node, _)| {
        site.survey.facts.get(&node.name).map(|f| f.interface_holding(vip).is_some())
    });
    let configs =
        try_join_all(balancers.iter().map(|(_, machine)| machine.read_text(CONFIG))).await?;
    let for_this_vip =
        configs.into_iter().flatten().filter(|config| config.contains(&vip.to_string()));
    let in_use = password_in_use(&for_this_vip.collect::<Vec<_>>());
    Ok(in_use.unwrap_or_else(|| Alphanumeric.sample_string(&mut rand::rng(), PASSWORD_LENGTH)))
}

/// The interface for the VIP, and the node's own address on it.
fn leg(site: &Site, name: &str) -> Outcome<Option<(String, ipnet::Ipv4Net)>> {
    let vip = settings(&site.cluster)?;
    let Some(facts) = site.survey.facts.get(name) else { return Ok(None) };
    let wanted = |interface: &&kubewright_model::Interface| {
        vip.interface.as_ref().is_none_or(|name| *name == interface.name)
    };
    let own_addresses = || {
        let interfaces = facts.interfaces.iter().filter(wanted);
        interfaces.flat_map(|i| {
            i.addresses
                .iter()
                .filter(|net| net.addr() != vip.address)
                .map(move |net| (i.name.clone(), *net))
        })
    };
    let on_subnet = own_addresses().find(|(_, net)| net.contains(&vip.address));
    let named = || own_addresses().next().filter(|_| vip.interface.is_some());
    let missing = || {
        Failure::new(format!("{name} has no interface for the VIP {}", vip.address))
            .caused_by("keepalived-wrong-interface")
    };
    on_subnet.or_else(named).ok_or_else(missing).map(Some)
}

#[async_trait]
impl Configure for Keepalived {
    const TITLE: &'static str = "configuring keepalived";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let vip = settings(cx.cluster)?;
        let Some((interface, own)) = leg(cx.site, &cx.node.name)? else {
            return Ok(Desired::nothing());
        };
        let mut peers = Vec::new();
        for node in cx.cluster.control_planes().filter(|node| node.name != cx.node.name) {
            peers.push(
                leg(cx.site, &node.name)?
                    .map_or_else(|| cx.site.address(node), |(_, net)| Ok(net.addr()))?,
            );
        }
        let values = json!({
            "name": cx.node.name,
            "interface": interface,
            "own": own.addr(),
            "peers": peers,
            "vip": vip.address,
            "prefix": if own.contains(&vip.address) { own.prefix_len() } else { 32 },
            "router_id": vip.router_id,
            "password": cx.site.vrrp_password.get_or_try_init(|| password(cx.site)).await?,
            "check": format!("{CHECK} {MONITOR_ADDRESS} {}", vip.port),
        });
        let config =
            File::new(CONFIG, render(include_str!("../../templates/keepalived.conf.j2"), values)?);
        // The check goes first: the validator wants to find it.
        Ok(Desired::nothing()
            .file(File::new(CHECK, include_str!("../../templates/check-haproxy.sh")).mode(0o755))
            .file(config.mode(0o600).validated_by(&["keepalived", "--config-test", "--use-file"]))
            .service("keepalived", Refresh::Reload))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_majority_and_then_the_holder_decide_the_password() {
        let configs = |passwords: &[&str]| {
            passwords.iter().map(|p| format!("a {{\n auth_pass {p}\n}}")).collect::<Vec<_>>()
        };
        assert_eq!(password_in_use(&configs(&["right", "right", "altered"])).unwrap(), "right");
        assert_eq!(password_in_use(&configs(&["backup", "holder"])).unwrap(), "holder");
        assert_eq!(password_in_use(&configs(&["long@password"])).unwrap(), "long@pas");
        assert_eq!(password_in_use(&[String::new()]), None);
    }
}
