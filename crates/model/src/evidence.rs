//! Read-only looks at a node that the doctor can ask for, and their answers.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    UnitState { unit: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    Observed(String),
    /// Why the probe could not be run.
    Unavailable(String),
}

/// By node name. A probe that is absent has not been collected.
pub type Evidence = BTreeMap<(String, Probe), Observation>;
