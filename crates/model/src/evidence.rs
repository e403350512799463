//! Read-only looks at a node that the doctor can ask for, and their answers.

use std::{collections::BTreeMap, net::Ipv4Addr};

/// Each variant says what its script prints. None prints a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    /// `Key=value` lines of `systemctl show`.
    UnitState { unit: String },
    /// The hardware address that answers ARP for `address`, or nothing.
    AddressHolder { address: Ipv4Addr },
    /// `open`, `refused`, `unreachable` or `timeout`.
    Connect { host: String, port: u16 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    Observed(String),
    /// Why the probe could not be run.
    Unavailable(String),
}

/// By node name. A probe that is absent has not been collected.
pub type Evidence = BTreeMap<(String, Probe), Observation>;
