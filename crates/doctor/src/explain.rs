//! Likely causes from text alone.

use kubewright_model::{Finding, Severity, ids::finding::*};

use crate::{
    catalog::causes,
    log::{Log, quote},
    report::{Report, arrange},
};

const MOST_CANDIDATES: usize = 8;

/// Names the likely causes in any log, best first. An error is a line that points to its cause; a
/// warning is a cause that would fit, or a guess, with how to tell.
pub fn explain(text: &str) -> Vec<Finding> {
    let log = Log::new(causes(), text);
    let mut reports = log.reports();
    for cause in log.suspects() {
        if reports.len() < MOST_CANDIDATES && reports.iter().all(|known| known.id != cause.id) {
            reports.push(cause);
        }
    }
    let is_troubled = log.is_troubled();
    let is_unexplained = is_troubled && reports.is_empty();
    if is_troubled {
        reports.extend(log.guesses(&reports));
    }
    let mut reports: Vec<Report> =
        reports.into_iter().map(|report| report.with_check(causes())).collect();
    if is_unexplained {
        let report = Report::of(UNEXPLAINED_FAILURE).severity(Severity::Info);
        reports.push(report.quoting(log.most_relevant()));
    }
    reports.extend(log.harmless.iter().map(|(line, why)| {
        Report::of(HARMLESS_MESSAGE).saying(*why).severity(Severity::Info).quoting([quote(line)])
    }));
    arrange(reports, causes())
}
