//! The cause that a failure names for itself.

use kubewright_model::Failure;

use crate::{
    causes::{self, UNEXPLAINED_FAILURE},
    report::Report,
};

/// The report for a failure that knows its own cause.
pub fn named_by(id: &str, failure: &Failure) -> Report {
    let report = Report::of(causes::by_id(id).unwrap_or(UNEXPLAINED_FAILURE));
    let mut report = report.saying(&failure.message).quoted();
    report.id = id.to_owned();
    report
}
