//! `reset`: the whole cluster, or chosen nodes that stay in the file.

use kubewright_steps::{Kept, removal_tasks, reset_tasks};

use super::{PreparedOperation, remove::leaving_last, require_current, require_managed};
use crate::session::prelude::*;

impl Session {
    pub(super) async fn prepare_reset(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let (name, chosen) = (&cluster.name, &options.nodes);
        if options.all {
            return self.prepare_deletion(cluster, options).await;
        }
        if let Some(unknown) = chosen.iter().find(|node| cluster.node(node).is_none()) {
            return Err(OperationResult::new(
                Outcome::BadInput,
                format!("the file has no node {unknown}"),
            ));
        }
        if chosen.is_empty() || cluster.nodes.iter().all(|node| chosen.contains(&node.name)) {
            let usage =
                "name some of the nodes. To delete the whole cluster, run `kubewright reset --all`";
            return Err(OperationResult::new(Outcome::BadInput, usage));
        }
        let snapshot = self.survey(&leaving_last(cluster, chosen), Some(Operation::Reset)).await?;
        self.require_one_cluster(&snapshot).await?;
        require_current(&snapshot, &[])?;
        require_managed(&snapshot, chosen)?;
        if let Some(dead) = chosen.iter().find(|node| !snapshot.machines.contains_key(*node)) {
            return Err(OperationResult::refusal(format!(
                "{dead} cannot be reached. If it is gone for good, run `kubewright node remove {dead} --gone`"
            )));
        }
        let tasks = removal_tasks(&self.run_context(&snapshot), None, options, &self.reporter)
            .await
            .map_err(OperationResult::refusal)?;
        self.require_room_for_pods(&snapshot, options).await?;
        let chosen = chosen.join(", ");
        let done = format!("Reset: {chosen}. `kubewright apply` joins what is in the file again.");
        let question = format!("Take {chosen} out of {name}, and delete Kubernetes' data there?");
        Ok(PreparedOperation::new(snapshot.overlooking_the_unreachable(), tasks, done)
            .asking(question)
            .by_typing(name))
    }

    async fn prepare_deletion(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let snapshot = self.survey(cluster, Some(Operation::Reset)).await?;
        self.require_one_cluster(&snapshot).await?;
        require_current(&snapshot, &[])?;
        require_managed(&snapshot, snapshot.machines.keys())?;
        let missed = snapshot.survey.unreachable.keys().filter(|name| !options.gone.contains(name));
        let missed = Vec::from_iter(missed.map(String::as_str));
        if !missed.is_empty() {
            return Err(OperationResult::refusal(format!(
                "{} cannot be reached, and would keep the cluster's keys and data. To go on without, add --gone={}",
                missed.join(", "),
                missed.join(",")
            )));
        }
        let (name, attempt) = (&cluster.name, self.attempt(Operation::Reset, options, &snapshot)?);
        let planned =
            reset_tasks(&self.run_context(&snapshot), &attempt.backup, &self.reporter).await;
        let (tasks, kept) = planned.map_err(OperationResult::refusal)?;
        let mut question = format!("Delete the cluster {name}, with all its workloads?");
        let mut done = format!("The cluster {name} is gone, and its machines can be built again.");
        match kept {
            Kept::Nothing => {}
            Kept::Backup => {
                question += " etcd and the PKI are backed up first, but no volume is.";
                done += &format!(" Its last backup is {}.", attempt.backup.display());
            }
            Kept::Files(why) => {
                let folder = self.store.backups();
                let warning = format!(
                    "no backup can be taken ({why}), so etcd's own files go to {}",
                    folder.display()
                );
                question = self.with_warning(question, warning);
                done += &format!(
                    " Each control plane's etcd data and PKI are in {}.",
                    folder.display()
                );
            }
        }
        let live = snapshot.survey.live.iter().flat_map(|live| &live.nodes);
        for unlisted in live.filter(|node| cluster.node(&node.name).is_none()) {
            let warning = format!("{} is not in the file, so it is not reset", unlisted.name);
            question = self.with_warning(question, warning);
        }
        let work = PreparedOperation::new(snapshot.overlooking_the_unreachable(), tasks, done);
        Ok(PreparedOperation { attempt: Some(attempt), ..work.asking(question).by_typing(name) })
    }
}
