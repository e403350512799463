//! What most steps and tables are written with.

pub(crate) use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub(crate) use async_trait::async_trait;
pub(crate) use futures::future::try_join_all;
pub(crate) use jiff::Timestamp;
pub(crate) use kubewright_engine::{Inspection, Reporter, Task};
pub(crate) use kubewright_model::{
    Change, Cluster, Cni, Failure, LiveNode, Node, Phase, Risk, Severity, failure, ids::finding,
};
pub(crate) use kubewright_node::{
    Machine, Script, files::File, net::Reach, packages::PackageCommand, units::Refresh,
};
pub(crate) use serde_json::{Value, json};

pub(crate) use super::{
    check::{Check, Until, pending},
    context::Context,
    desired::{Configure, Desired},
    once::{OneShotStep, once},
    outcome::Outcome,
    run_context::RunContext,
    stages::Stages,
    step::Step,
    table::{Row, row},
    template::render,
};
