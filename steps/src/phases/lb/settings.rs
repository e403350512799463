//! What haproxy and keepalived must agree on.

use crate::framework::prelude::*;

/// haproxy reports its own health here. A loopback address of its own spares the node a second port.
pub(super) const MONITOR_ADDRESS: &str = "127.0.0.2";

pub(super) fn settings(cluster: &Cluster) -> Outcome<&kubewright_model::Vip> {
    cluster.vip.as_ref().ok_or_else(|| Failure::new("the cluster has no VIP"))
}
