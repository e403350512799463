//! Whether the bundle and the other sources are enough for each node.

use kubewright_model::Finding;

use super::{Session, survey::Look};

impl Session {
    pub(super) async fn shortfalls(&self, look: &Look) -> Vec<Finding> {
        let mut shortages = self.site(look).shortages(&self.reporter).await;
        // The command that mends a bundle is run on another machine, in a copy of this folder.
        let here = std::env::current_dir().unwrap_or_default();
        for path in shortages.iter_mut().filter_map(|shortage| shortage.bundle.as_mut()) {
            *path = path.strip_prefix(&here).unwrap_or(path).to_owned();
        }
        kubewright_doctor::supply(&look.cluster, &shortages)
    }
}
