//! Whether the bundle and the other sources are enough for each node.

use kubewright_model::Finding;

use super::{Session, survey::Look};

impl Session {
    pub(super) async fn shortfalls(&self, look: &Look) -> Vec<Finding> {
        kubewright_doctor::supply(&look.cluster, &self.site(look).shortages(&self.reporter).await)
    }
}
