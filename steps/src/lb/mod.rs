//! Phase `lb`: keepalived moves the VIP between control planes, and haproxy spreads it over the API servers.

mod haproxy;
mod keepalived;
mod standby;
mod vip;
mod vrrp;

pub(crate) use haproxy::{CONFIG as HAPROXY_CONFIG, Haproxy};
pub(crate) use keepalived::{
    CHECK as KEEPALIVED_CHECK, CONFIG as KEEPALIVED_CONFIG, Keepalived,
    MEMBERSHIP as KEEPALIVED_MEMBERSHIP,
};
use kubewright_model::{Cluster, Facts, Failure};
pub(crate) use standby::Standby;
pub(crate) use vip::Vip;

use crate::step::Outcome;

/// haproxy reports its own health here. A loopback address of its own spares the node a second port.
const MONITOR_ADDRESS: &str = "127.0.0.2";

pub(crate) fn holds_vip(cluster: &Cluster, facts: &Facts) -> bool {
    cluster.vip.as_ref().is_some_and(|vip| facts.interface_holding(vip.address).is_some())
}

fn settings(cluster: &Cluster) -> Outcome<&kubewright_model::Vip> {
    cluster.vip.as_ref().ok_or_else(|| Failure::new("the cluster has no VIP"))
}
