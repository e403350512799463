//! What most screens are drawn with.

pub(crate) use std::{path::PathBuf, sync::Arc, time::Duration};

pub(crate) use jiff::Timestamp;
pub(crate) use kubewright_model::{
    Cluster, Command, Event, EventKind, Finding, Node, Operation, OperationOptions, Outcome, Risk,
    Role, Severity,
};
pub(crate) use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::{Line, Span},
};

pub(crate) use crate::{
    key::Key,
    language::tr,
    theme,
    widgets::{
        chrome::{Hint, Panel},
        scroll::Scroll,
        text::{Prose, draw_lines, fit, some_of, span, spread},
    },
};
