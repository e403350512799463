//! `node remove`.

use kubewright_model::Role;
use kubewright_steps::{DrainRisks, removal_tasks};

use super::{
    PreparedOperation, require_adopted, require_current, require_harmless, require_managed,
};
use crate::session::{operations::counted, prelude::*};

/// The survey lets the first control plane that answers act, and that must be one which stays.
pub(super) fn leaving_last(cluster: &Cluster, leaving: &[String]) -> Arc<Cluster> {
    let mut cluster = cluster.clone();
    cluster.nodes.sort_by_key(|node| leaving.contains(&node.name));
    Arc::new(cluster)
}

impl Session {
    /// Adds a node that only the cluster knows, to be logged in to as the others are.
    async fn with_unlisted(
        &self,
        snapshot: ClusterSnapshot,
        name: &str,
    ) -> SessionResult<ClusterSnapshot> {
        let Some(live) = &snapshot.survey.live else { return Ok(snapshot) };
        let (Some(listed), Some(like)) = (live.node(name), snapshot.cluster.nodes.first()) else {
            let unknown = format!("neither the file nor the cluster has a node {name}");
            return Err(OperationResult::new(Outcome::BadInput, unknown));
        };
        let role = if listed.control_plane { Role::ControlPlane } else { Role::Worker };
        let address = listed.address.map(|address| address.to_string()).unwrap_or_default();
        let node = Node { ssh: like.ssh.clone(), ..Node::new(name, &address, role) };
        let mut attempts = snapshot.attempts();
        // Its address may have gone to a node of the file since.
        let is_reused = |other| snapshot.survey.address_of(other) == listed.address;
        if listed.address.is_some() && !snapshot.cluster.nodes.iter().any(is_reused) {
            attempts.insert(name.to_owned(), self.logins.connect(&node).await);
        }
        let mut cluster = Cluster::clone(&snapshot.cluster);
        cluster.nodes.push(node);
        Ok(self.examine(&Arc::new(cluster), attempts).await)
    }

    /// Refuses to take the nodes of `options` out if pods or their data would be lost with them.
    pub(super) async fn require_room_for_pods(
        &self,
        snapshot: &ClusterSnapshot,
        options: &OperationOptions,
    ) -> SessionResult<()> {
        let alive = options.nodes.iter().filter(|name| !options.gone.contains(name));
        let alive: Vec<&str> = alive.map(String::as_str).collect();
        if snapshot.survey.live.is_none() || alive.is_empty() || options.force_drain {
            return Ok(());
        }
        let risks = DrainRisks::of(&self.run_context(snapshot), &[alive]).await?;
        require_harmless(
            &Vec::from_iter(risks.losses().into_iter().chain(risks.stranded())),
            options,
        )
    }

    /// Looks again as if `name` had not answered, since its address has gone to another cluster's machine.
    async fn without_machine(&self, snapshot: &ClusterSnapshot, name: &str) -> ClusterSnapshot {
        let mut attempts = snapshot.attempts();
        attempts.insert(name.to_owned(), Err(Failure::new("another machine has its address")));
        self.examine(&snapshot.cluster, attempts).await
    }

    pub(super) async fn prepare_removal(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let [name] = &options.nodes[..] else {
            return Err(OperationResult::new(Outcome::BadInput, "name the one node to remove"));
        };
        let is_listed = cluster.node(name).is_some();
        let ordered = leaving_last(cluster, &options.nodes);
        let mut snapshot = self.survey(&ordered, Some(Operation::RemoveNode)).await?;
        // An earlier run has taken it out of the cluster, and left only the other nodes to tidy.
        let has_left = snapshot.survey.unfinished(cluster).into_iter().any(|mark| {
            !is_listed && mark.disturbs(Some(name)) && snapshot.survey.has_reached(mark, cluster)
        });
        if !is_listed && !has_left {
            self.require_one_cluster(&snapshot).await?;
            snapshot = self.with_unlisted(snapshot, name).await?;
        }
        let is_gone = options.gone.contains(name);
        if is_gone && snapshot.survey.membership.mismatch(name).is_some() {
            require_current(&snapshot, &options.nodes)?;
            snapshot = self.without_machine(&snapshot, name).await;
        }
        self.require_one_cluster(&snapshot).await?;
        require_adopted(&snapshot)?;
        require_current(&snapshot, &options.nodes)?;
        // The balancers are written afresh from the file, so it must still describe this cluster.
        if let Some(why) = snapshot.changed_settings().await {
            return Err(OperationResult::refusal(why));
        }
        match (snapshot.machines.contains_key(name), is_gone) {
            (false, false) if !has_left => {
                return Err(OperationResult::refusal(format!(
                    "{name} cannot be reached, but may only be cut off, and would keep the cluster's keys \
                     and its pods. Once you are sure that it will never start again, add --gone"
                )));
            }
            (true, true) if snapshot.survey.membership.is_member(name) => {
                return Err(OperationResult::refusal(format!(
                    "{name} answers, so it is not gone; leave --gone out"
                )));
            }
            _ => {}
        }
        require_managed(&snapshot, [name])?;
        let mut rest = Cluster::clone(&snapshot.cluster);
        rest.nodes.retain(|node| node.name != *name);
        let control_planes = rest.control_planes().count();
        let was_control_plane = control_planes < snapshot.cluster.control_planes().count();
        let rest =
            self.run_context(&ClusterSnapshot { cluster: Arc::new(rest), ..snapshot.clone() });
        let tasks =
            removal_tasks(&self.run_context(&snapshot), Some(&rest), options, &self.reporter)
                .await
                .map_err(OperationResult::refusal)?;
        self.require_room_for_pods(&snapshot, options).await?;

        let mut question = format!("Remove {name} from {} for good?", cluster.name);
        let mut warn =
            |text: String| question = self.with_warning(std::mem::take(&mut question), text);
        if was_control_plane && control_planes < 3 {
            warn(format!(
                "only {} will be left, so there is an outage whenever one is down",
                counted(control_planes, "control plane")
            ));
        }
        if !snapshot.machines.contains_key(name) && !has_left {
            warn(format!(
                "{name} cannot be reached, so it is not reset; if it ever comes back, remove it again"
            ));
        }
        for other in snapshot.survey.unreachable.keys().filter(|other| *other != name) {
            warn(format!("{other} cannot be reached; run `kubewright apply` once it is back"));
        }
        let done = format!("{name} is no longer part of the cluster {}.", cluster.name);
        let work = PreparedOperation::new(snapshot.overlooking_the_unreachable(), tasks, done);
        let departed = is_listed.then(|| name.clone()).into_iter().collect();
        Ok(PreparedOperation { departed, ..work.asking(question).by_typing(name) })
    }
}
