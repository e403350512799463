//! What most causes and rules are written with.

pub(crate) use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
};

pub(crate) use kubewright_model::{
    Action, Cluster, FindingId, Phase, Probe, Release, Risk, Severity, Version,
    ids::{finding::*, step},
};

pub(crate) use crate::{
    cause::causes,
    context::{Machine, RuleContext, names, tagged, value},
    log::quote,
    report::{RemedyBuilder, Report, remedy},
    rule::rules,
    unit::Unit,
};
