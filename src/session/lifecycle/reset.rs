//! `reset`: the whole cluster, or chosen nodes that stay in the file.

use std::sync::Arc;

use kubewright_model::{Cluster, Details, Operation, Outcome};
use kubewright_steps::{Kept, removal_tasks, reset_tasks};

use super::{End, Look, Session, UNADOPTED, Work, remove::leaving_last, require_current};

fn require_managed<'a>(
    look: &Look,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<(), End> {
    look.unmanaged(names).map_or(Ok(()), |name| {
        Err(End::refusal(format!("something else built {name}; {UNADOPTED}")))
    })
}

impl Session {
    pub(super) async fn prepare_reset(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let (name, chosen) = (&cluster.name, &details.nodes);
        if details.all {
            return self.prepare_deletion(cluster, &details.gone).await;
        }
        if let Some(unknown) = chosen.iter().find(|node| cluster.node(node).is_none()) {
            return Err(End::new(Outcome::BadInput, format!("the file has no node {unknown}")));
        }
        if chosen.is_empty() || cluster.nodes.iter().all(|node| chosen.contains(&node.name)) {
            let usage =
                "name some of the nodes. To delete the whole cluster, run `kubewright reset --all`";
            return Err(End::new(Outcome::BadInput, usage));
        }
        let look = self.survey(&leaving_last(cluster, chosen), Some(Operation::Reset)).await?;
        self.require_one_cluster(&look).await?;
        require_current(&look, &[])?;
        require_managed(&look, chosen)?;
        if let Some(dead) = chosen.iter().find(|node| !look.machines.contains_key(*node)) {
            return Err(End::refusal(format!(
                "{dead} cannot be reached. If it is gone for good, run `kubewright node remove {dead} --gone`"
            )));
        }
        let tasks = removal_tasks(&self.site(&look), None, details, &self.reporter)
            .await
            .map_err(End::refusal)?;
        self.require_room_for_pods(&look, details).await?;
        let chosen = chosen.join(", ");
        let done = format!("Reset: {chosen}. `kubewright apply` joins what is in the file again.");
        let question = format!("Take {chosen} out of {name}, and delete Kubernetes' data there?");
        Ok(Work::new(look.overlooking_the_unreachable(), tasks, done)
            .asking(question)
            .by_typing(name))
    }

    async fn prepare_deletion(&self, cluster: &Arc<Cluster>, gone: &[String]) -> Result<Work, End> {
        let look = self.survey(cluster, Some(Operation::Reset)).await?;
        self.require_one_cluster(&look).await?;
        require_current(&look, &[])?;
        require_managed(&look, look.machines.keys())?;
        let missed = look.survey.unreachable.keys().filter(|name| !gone.contains(name));
        let missed = Vec::from_iter(missed.map(String::as_str));
        if !missed.is_empty() {
            return Err(End::refusal(format!(
                "{} cannot be reached, and would keep the cluster's keys and data. To go on without, add --gone={}",
                missed.join(", "),
                missed.join(",")
            )));
        }
        let (name, snapshot) = (&cluster.name, self.safety_backup(cluster, Operation::Reset)?);
        let (tasks, kept) = reset_tasks(&self.site(&look), &snapshot, &self.reporter).await?;
        let mut question = format!("Delete the cluster {name}, with all its workloads?");
        let mut done = format!("The cluster {name} is gone, and its machines can be built again.");
        match kept {
            Kept::Nothing => {}
            Kept::Backup => {
                question += " etcd and the PKI are backed up first, but no volume is.";
                done += &format!(" Its last backup is {}.", snapshot.display());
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
        let live = look.survey.live.iter().flat_map(|live| &live.nodes);
        for unlisted in live.filter(|node| cluster.node(&node.name).is_none()) {
            let warning = format!("{} is not in the file, so it is not reset", unlisted.name);
            question = self.with_warning(question, warning);
        }
        Ok(Work::new(look.overlooking_the_unreachable(), tasks, done)
            .asking(question)
            .by_typing(name))
    }
}
