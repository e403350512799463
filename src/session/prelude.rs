//! What most operations are written with.

pub(super) use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub(super) use futures::future::join_all;
pub(super) use jiff::Timestamp;
pub(super) use kubewright_engine::Run;
pub(super) use kubewright_model::{
    Answer, Cluster, Event, EventKind, Failure, Finding, FindingId, Node, Operation,
    OperationOptions, Outcome, Question, Remedy, Risk, Severity, Survey, TaskId, failure,
    ids::finding,
};
pub(super) use kubewright_node::Machine;
pub(super) use serde_json::json;

pub(super) use super::{
    Session,
    control::{Controls, OperationResult, SessionResult},
    evidence::Trigger,
    snapshot::ClusterSnapshot,
};
