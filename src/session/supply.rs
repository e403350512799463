//! Whether the bundle and the other sources are enough for each node.

use kubewright_model::Finding;

use super::{Session, survey::Look};

impl Session {
    pub(super) async fn shortfalls(&self, _: &Look) -> Vec<Finding> {
        Vec::new()
    }
}
