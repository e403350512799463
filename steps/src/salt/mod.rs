//! Salt minions: enrolling them, and the remedies for them.

use kubewright_model::SaltAction;

use crate::{context::Context, step::Outcome, table::Row};

pub(crate) fn rows() -> Vec<Row> {
    Vec::new()
}

pub(crate) async fn perform(_: &Context<'_>, action: &SaltAction) -> Outcome {
    Err(kubewright_model::Failure::new(format!("{action:?} is not supported yet")))
}
