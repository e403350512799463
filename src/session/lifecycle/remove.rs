//! `node remove`.

use std::sync::Arc;

use kubewright_model::{Cluster, Details, Failure, Node, Operation, Outcome, Role};
use kubewright_steps::{DrainRisks, removal_tasks};

use super::{
    End, Look, Session, UNADOPTED, Work, require_adopted, require_current, require_harmless,
};
use crate::session::operations::counted;

/// The survey lets the first control plane that answers act, and that must be one which stays.
pub(super) fn leaving_last(cluster: &Cluster, leaving: &[String]) -> Arc<Cluster> {
    let mut cluster = cluster.clone();
    cluster.nodes.sort_by_key(|node| leaving.contains(&node.name));
    Arc::new(cluster)
}

impl Session {
    /// Adds a node that only the cluster knows, to be logged in to as the others are.
    async fn with_unlisted(&self, look: Look, name: &str) -> Result<Look, End> {
        let Some(live) = &look.survey.live else { return Ok(look) };
        let (Some(listed), Some(like)) = (live.node(name), look.cluster.nodes.first()) else {
            let unknown = format!("neither the file nor the cluster has a node {name}");
            return Err(End::new(Outcome::BadInput, unknown));
        };
        let role = if listed.control_plane { Role::ControlPlane } else { Role::Worker };
        let address = listed.address.map(|address| address.to_string()).unwrap_or_default();
        let node = Node { ssh: like.ssh.clone(), ..Node::new(name, &address, role) };
        let mut attempts = look.attempts();
        // Its address may have gone to a node of the file since.
        let is_reused = |other| look.survey.address_of(other) == listed.address;
        if listed.address.is_some() && !look.cluster.nodes.iter().any(is_reused) {
            attempts.insert(name.to_owned(), self.logins.connect(&node).await);
        }
        let mut cluster = Cluster::clone(&look.cluster);
        cluster.nodes.push(node);
        Ok(self.examine(&Arc::new(cluster), attempts).await)
    }

    /// Refuses to take the nodes of `details` out if pods or their data would be lost with them.
    pub(super) async fn require_room_for_pods(
        &self,
        look: &Look,
        details: &Details,
    ) -> Result<(), End> {
        let alive = details.nodes.iter().filter(|name| !details.gone.contains(name));
        let alive: Vec<&str> = alive.map(String::as_str).collect();
        if look.survey.live.is_none() || alive.is_empty() || details.force_drain {
            return Ok(());
        }
        let risks = DrainRisks::of(&self.site(look), &[alive]).await?;
        require_harmless(
            &Vec::from_iter(risks.losses().into_iter().chain(risks.stranded())),
            details,
        )
    }

    /// Looks again as if `name` had not answered, since its address has gone to another cluster's machine.
    async fn without_machine(&self, look: &Look, name: &str) -> Look {
        let mut attempts = look.attempts();
        attempts.insert(name.to_owned(), Err(Failure::new("another machine has its address")));
        self.examine(&look.cluster, attempts).await
    }

    pub(super) async fn prepare_removal(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let [name] = &details.nodes[..] else {
            return Err(End::new(Outcome::BadInput, "name the one node to remove"));
        };
        let is_listed = cluster.node(name).is_some();
        let ordered = leaving_last(cluster, &details.nodes);
        let mut look = self.survey(&ordered, Some(Operation::RemoveNode)).await?;
        if !is_listed {
            self.require_one_cluster(&look).await?;
            look = self.with_unlisted(look, name).await?;
        }
        let is_gone = details.gone.contains(name);
        if is_gone && look.survey.membership.mismatch(name).is_some() {
            require_current(&look, &details.nodes)?;
            look = self.without_machine(&look, name).await;
        }
        self.require_one_cluster(&look).await?;
        require_adopted(&look)?;
        require_current(&look, &details.nodes)?;
        // The balancers are written afresh from the file, so it must still describe this cluster.
        if let Some(why) = look.changed_settings().await {
            return Err(End::refusal(why));
        }
        match (look.machines.contains_key(name), is_gone) {
            (false, false) => {
                return Err(End::refusal(format!(
                    "{name} cannot be reached, but may only be cut off, and would keep the cluster's keys \
                     and its pods. Once you are sure that it will never start again, add --gone"
                )));
            }
            (true, true) if look.survey.membership.is_member(name) => {
                return Err(End::refusal(format!(
                    "{name} answers, so it is not gone; leave --gone out"
                )));
            }
            _ => {}
        }
        if look.unmanaged([name]).is_some() {
            return Err(End::refusal(format!("something else built {name}; {UNADOPTED}")));
        }
        let mut rest = Cluster::clone(&look.cluster);
        rest.nodes.retain(|node| node.name != *name);
        let control_planes = rest.control_planes().count();
        let was_control_plane = control_planes < look.cluster.control_planes().count();
        let rest = self.site(&Look { cluster: Arc::new(rest), ..look.clone() });
        let tasks = removal_tasks(&self.site(&look), Some(&rest), details, &self.reporter)
            .await
            .map_err(End::refusal)?;
        self.require_room_for_pods(&look, details).await?;

        let mut question = format!("Remove {name} from {} for good?", cluster.name);
        let mut warn =
            |text: String| question = self.with_warning(std::mem::take(&mut question), text);
        if was_control_plane && control_planes < 3 {
            warn(format!(
                "only {} will be left, so there is an outage whenever one is down",
                counted(control_planes, "control plane")
            ));
        }
        if !look.machines.contains_key(name) {
            warn(format!(
                "{name} cannot be reached, so it is not reset; if it ever comes back, remove it again"
            ));
        }
        for other in look.survey.unreachable.keys().filter(|other| *other != name) {
            warn(format!("{other} cannot be reached; run `kubewright apply` once it is back"));
        }
        let done = format!("{name} is no longer part of the cluster {}.", cluster.name);
        let work = Work::new(look.overlooking_the_unreachable(), tasks, done);
        let departed = is_listed.then(|| name.clone()).into_iter().collect();
        Ok(Work { departed, ..work.asking(question).by_typing(name) })
    }
}
