//! Taking over nodes that something else has built on. The other steps do most of it, as they would fix drift;
//! these deal with what only such nodes have.

mod join_scripts;
mod kube_proxy;
mod old_sources;
mod unfinished;

use kubewright_model::{Adoption, Phase::*, ids::step::*};

use crate::framework::{
    prelude::*,
    table::{On::*, Wait::*},
};

/// Before anything else is changed.
pub(crate) fn rows() -> Vec<Row> {
    vec![row(Host, UNFINISHED, All, unfinished::Unfinished, &[Own(CLAIM)])]
}

/// Once what replaces these things is in place.
#[rustfmt::skip]
pub(crate) fn later_rows() -> Vec<Row> {
    vec![
        row(Repos,   OLD_SOURCES,  All,           old_sources::OldSources,   &[Own(PACKAGES)]),
        row(Network, KUBE_PROXY,   Acting,        kube_proxy::KubeProxy,     &[Own(INIT)]),
        row(Verify,  JOIN_SCRIPTS, ControlPlanes, join_scripts::JoinScripts, &[OnActing(INIT), AfterAll(JOIN)]),
    ]
}

impl Context<'_> {
    /// What the node's record says of adoption, or will say.
    pub(crate) fn adoption(&self) -> Option<Adoption> {
        if self.facts.record.is_some() {
            return self.facts.adoption;
        }
        let alone = self.facts.is_foreign().then(Adoption::default);
        self.run_cx.survey.adoption(self.cluster).or(alone)
    }
}
