//! Which cluster each machine is in. A cluster is its CA: two can have one name.

mod decide;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, fmt};

/// Worked out once for each survey. Operations and rules read it, and never decide this themselves.
#[derive(Clone, Debug, Default)]
pub struct Membership {
    ca: Option<String>,
    machines: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    standing: Standing,
    is_claimed: bool,
    is_managed: bool,
    has_joined: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Its init or join has finished, in this cluster.
    Ours,
    /// kubeadm began on it, and did not finish.
    HalfJoined,
    Bare,
    Foreign(Mismatch),
    /// It was not reached.
    Unknown,
}

/// Why a machine must be left alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// A newer kubewright wrote its record, in this format.
    NewerRecord(u32),
    /// Its record names another cluster or another node.
    Record { cluster: String, node: String },
    /// It trusts another CA than the control planes do.
    OtherCa,
    /// A worker of the cluster that used to answer at this cluster's address.
    ReplacedCa,
    /// No control plane in the file has the CA that the jump host knows this cluster by.
    UnexpectedCa,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewerRecord(_) => f.write_str("has been managed by a newer kubewright"),
            Self::Record { cluster, node } => write!(f, "is recorded as {node} of {cluster}"),
            Self::OtherCa => f.write_str("belongs to another cluster, with another CA"),
            Self::ReplacedCa => f.write_str("belongs to another cluster, which this one replaced"),
            Self::UnexpectedCa => {
                f.write_str("belongs to another cluster than the one this file was last used with")
            }
        }
    }
}

impl Membership {
    /// SHA-256 of the cluster's CA certificate. None until a machine has one.
    pub fn ca(&self) -> Option<&str> {
        self.ca.as_deref()
    }

    pub fn standing(&self, name: &str) -> &Standing {
        self.machines.get(name).map_or(&Standing::Unknown, |entry| &entry.standing)
    }

    pub fn is_member(&self, name: &str) -> bool {
        *self.standing(name) == Standing::Ours
    }

    pub fn mismatch(&self, name: &str) -> Option<&Mismatch> {
        match self.standing(name) {
            Standing::Foreign(mismatch) => Some(mismatch),
            _ => None,
        }
    }

    pub fn foreign(&self) -> impl Iterator<Item = (&str, &Mismatch)> {
        self.machines.keys().filter_map(|name| Some((name.as_str(), self.mismatch(name)?)))
    }

    /// A machine that casts doubt on the whole file. A worker that a rebuild left behind does not.
    pub fn in_doubt(&self) -> Option<(&str, &Mismatch)> {
        self.foreign().find(|(_, mismatch)| **mismatch != Mismatch::ReplacedCa)
    }

    /// Its record names this cluster and this node, whatever its CA is.
    pub fn is_claimed(&self, name: &str) -> bool {
        self.machines.get(name).is_some_and(|entry| entry.is_claimed)
    }

    /// kubewright may reset it: it is claimed, or was joined by hand to a cluster that is.
    pub fn is_managed(&self, name: &str) -> bool {
        self.machines.get(name).is_some_and(|entry| entry.is_managed)
    }

    /// It has been admitted to some cluster, so its kubelet is meant to be working.
    pub fn has_joined(&self, name: &str) -> bool {
        self.machines.get(name).is_some_and(|entry| entry.has_joined)
    }
}
