//! Collects what a support bundle holds.

use std::sync::Arc;

use kubewright_model::{Cluster, Outcome};

use super::{Session, control::End};

impl Session {
    pub(super) async fn gather_support(&self, _: &Arc<Cluster>) -> Result<End, End> {
        Err(End::new(Outcome::BadInput, "not supported yet"))
    }
}
