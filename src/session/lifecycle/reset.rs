//! `reset`: the whole cluster, or chosen nodes that stay in the file.

use std::sync::Arc;

use kubewright_model::{Cluster, Details, Operation, Outcome};
use kubewright_steps::{removal_tasks, reset_tasks};

use super::{End, Session, Work, refused, remove::leaving_last};

impl Session {
    pub(super) async fn prepare_reset(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let (name, chosen) = (&cluster.name, &details.nodes);
        if let Some(unknown) = chosen.iter().find(|node| cluster.node(node).is_none()) {
            return Err(End::new(Outcome::BadInput, format!("the file has no node {unknown}")));
        }
        if chosen.is_empty() || cluster.nodes.iter().all(|node| chosen.contains(&node.name)) {
            let look = self.survey(cluster, Some(Operation::Reset)).await?;
            let tasks = reset_tasks(&self.site(&look), &self.reporter);
            let done = format!("The cluster {name} is gone, and its machines can be built again.");
            let question = format!(
                "Delete the cluster {name}, with all its workloads and etcd data? This cannot be undone."
            );
            return Ok(Work::new(look, tasks, done).asking(question).by_typing(name));
        }
        let look = self.survey(&leaving_last(cluster, chosen), Some(Operation::Reset)).await?;
        if let Some(dead) = chosen.iter().find(|node| !look.machines.contains_key(*node)) {
            return Err(refused(format!(
                "{dead} cannot be reached. If it is gone for good, run `kubewright node remove {dead}`"
            )));
        }
        let tasks = removal_tasks(&self.site(&look), None, details, &self.reporter)
            .await
            .map_err(refused)?;
        let chosen = chosen.join(", ");
        let done = format!("Reset: {chosen}. `kubewright apply` joins what is in the file again.");
        let question = format!("Take {chosen} out of {name}, and delete Kubernetes' data there?");
        Ok(Work::new(look.overlooking_the_unreachable(), tasks, done)
            .asking(question)
            .by_typing(name))
    }
}
