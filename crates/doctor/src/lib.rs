//! Pure rules from evidence to findings.

mod case;

pub use case::{Case, Diagnosis, Stage};
use kubewright_model::Finding;

pub fn diagnose(_case: &Case) -> Diagnosis {
    Diagnosis::default()
}

pub fn explain(_text: &str) -> Vec<Finding> {
    Vec::new()
}
