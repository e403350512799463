//! Every cause that the doctor can name: what it means, what gives it away, and what to do.
//!
//! To add one, write an entry in the file for its area. `explain` and `docs/findings.md` then know
//! it. The syntax of `signs` is described in [`crate::pattern`].

use kubewright_model::Risk;

#[derive(Debug)]
pub struct Cause {
    pub id: &'static str,
    pub meaning: &'static str,
    /// How to tell it from the causes that look like it.
    pub check: &'static str,
    pub fix: &'static str,
    pub risk: Risk,
    /// Patterns of log lines that point to this cause.
    pub signs: &'static [&'static str],
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

macro_rules! causes {
    ($($name:ident $id:literal {
        meaning: $meaning:literal,
        check: $check:literal,
        fix($risk:ident): $fix:literal,
        $(signs: [$($sign:literal),+ $(,)?],)?
    })+) => {
        $(pub const $name: &super::Cause = &super::Cause {
            id: $id,
            meaning: $meaning,
            check: $check,
            fix: $fix,
            risk: super::Risk::$risk,
            signs: &[$($($sign),+)?],
        };)+
        pub(super) const AREA: &[&super::Cause] = &[$($name),+];
    };
}

mod balancer;
mod certificates;
mod etcd;
mod general;
mod host;
mod kubeadm;
mod lifecycle;
mod login;
mod membership;
mod network;
mod packages;
mod runtime;
mod salt;

pub use balancer::*;
pub use certificates::*;
pub use etcd::*;
pub use general::*;
pub use host::*;
pub use kubeadm::*;
pub use login::*;
pub use membership::*;
pub use network::*;
pub use packages::*;
pub use runtime::*;
pub use salt::*;

pub const AREAS: &[(&str, &[&Cause])] = &[
    ("Logging in", login::AREA),
    ("The machine", host::AREA),
    ("Packages", packages::AREA),
    ("containerd and images", runtime::AREA),
    ("The VIP and the balancer", balancer::AREA),
    ("Which cluster a node is in", membership::AREA),
    ("kubeadm and the kubelet", kubeadm::AREA),
    ("Certificates and tokens", certificates::AREA),
    ("etcd", etcd::AREA),
    ("The network", network::AREA),
    ("Operations", lifecycle::AREA),
    ("Salt", salt::AREA),
    ("General", general::AREA),
];

pub fn all() -> impl Iterator<Item = &'static Cause> {
    AREAS.iter().flat_map(|(_, causes)| causes.iter().copied())
}

pub fn by_id(id: &str) -> Option<&'static Cause> {
    all().find(|cause| cause.id == id)
}
