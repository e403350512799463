//! `node reboot`.

use kubewright_model::{Goal, Unfinished};
use kubewright_node::{boot::BOOT_LIMIT, is_about_the_link};
use kubewright_steps::{RebootPlan, reboot_tasks};
use tokio::time::{Instant, sleep};

use super::{PreparedOperation, require_adopted, require_current, require_harmless};
use crate::session::{operations::counted, prelude::*};

/// What a run that was cut short has left on its way down or up, if anything.
fn in_transit(snapshot: &ClusterSnapshot, names: &[&String]) -> Option<String> {
    let survey = &snapshot.survey;
    let is_away = |name: &str| {
        survey.unreachable.get(name).is_some_and(is_about_the_link)
            || survey.facts.get(name).is_some_and(|facts| facts.boot.is_ending)
    };
    let away = names.iter().find(|name| is_away(name)).map(|name| format!("{name} to boot"));
    let has_all = names.iter().all(|name| survey.facts.contains_key(*name));
    away.or((survey.live.is_none() && has_all).then(|| "the API".to_owned()))
}

/// Why this node cannot be rebooted, if it cannot.
fn obstacle(snapshot: &ClusterSnapshot, name: &str) -> Option<String> {
    let membership = &snapshot.survey.membership;
    if !snapshot.machines.contains_key(name) {
        Some(format!("{name} cannot be reached. Bring it back, or name the other nodes"))
    } else if !membership.is_member(name) || !membership.is_claimed(name) {
        Some(format!("{name} is not one of the cluster's nodes yet; run `kubewright apply` first"))
    } else if snapshot.survey.facts[name].data.is_on_trial() {
        Some(format!("a move of the data on {name} did not finish; run `kubewright apply` first"))
    } else {
        None
    }
}

impl Session {
    /// A survey, once the node that an earlier run was rebooting is back.
    async fn survey_at_rest(
        &self,
        cluster: &Arc<Cluster>,
        names: &[&String],
    ) -> SessionResult<ClusterSnapshot> {
        let mut snapshot = self.survey(cluster, Some(Operation::RebootNodes)).await?;
        let is_reboot = |mark: &&Unfinished| matches!(mark.goal, Goal::Reboot { .. });
        let is_resumed = snapshot.survey.unfinished(cluster).iter().any(is_reboot);
        let Some(what) = in_transit(&snapshot, names).filter(|_| is_resumed) else {
            return Ok(snapshot);
        };
        self.reporter.notice(Severity::Info, format!("waiting for {what}"));
        let deadline = Instant::now() + BOOT_LIMIT;
        while in_transit(&snapshot, names).is_some() && Instant::now() < deadline {
            sleep(Duration::from_secs(5)).await;
            snapshot = self.examine(cluster, self.connect_all(cluster).await).await;
        }
        Ok(self.survey(cluster, Some(Operation::RebootNodes)).await?)
    }

    pub(super) async fn prepare_reboot(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        if let Some(name) = options.nodes.iter().find(|name| cluster.node(name).is_none()) {
            let unknown = format!("the cluster file has no node {name}");
            return Err(OperationResult::new(Outcome::BadInput, unknown));
        }
        let names = cluster.nodes.iter().map(|node| &node.name);
        let names = Vec::from_iter(names.filter(|it| options.all || options.nodes.contains(it)));
        let snapshot = self.survey_at_rest(cluster, &names).await?;
        self.require_one_cluster(&snapshot).await?;
        require_adopted(&snapshot)?;
        require_current(&snapshot, &[])?;
        if let Some(why) = names.iter().find_map(|name| obstacle(&snapshot, name)) {
            return Err(OperationResult::refusal(why));
        }
        let Some(live) = &snapshot.survey.live else {
            return Err(OperationResult::refusal(
                "the API does not answer, so no node can be drained; `kubewright doctor` looks for the cause",
            ));
        };
        let attempt = self.attempt(Operation::RebootNodes, options, &snapshot)?;
        let (run_cx, run) = (self.run_context(&snapshot), attempt.mark.since.to_string());
        let RebootPlan { tasks, remaining, risks } =
            reboot_tasks(&run_cx, options, &run, &self.reporter)
                .await
                .map_err(OperationResult::refusal)?;
        require_harmless(&risks.losses(), options)?;

        let verb = if options.update { "Update and reboot" } else { "Reboot" };
        let mut question = match &remaining[..] {
            [] => "Every node has rebooted. Finish the run?".to_owned(),
            [name] => format!("{verb} {name}?"),
            _ => format!("{verb} {}, one at a time?", counted(remaining.len(), "node")),
        };
        if cluster.control_planes().any(|node| remaining.contains(&node.name)) {
            question = self.with_outage(question, &snapshot).await;
        }
        question = self.with_stranded(question, &risks);
        for node in live.nodes.iter().filter(|it| !it.ready && !names.contains(&&it.name)) {
            question = self.with_warning(question, format!("{} is not Ready", node.name));
        }
        for name in &remaining {
            let mounts = snapshot.survey.facts[name].data.mounts.values();
            let disks = mounts.filter(|mount| !mount.is_listed).map(|mount| &mount.disk);
            for disk in std::collections::BTreeSet::from_iter(disks) {
                let warning =
                    format!("{name} needs {disk} to come back, which is not in its /etc/fstab");
                question = self.with_warning(question, warning);
            }
        }
        let done = match names[..] {
            [name] => format!("{name} has rebooted, and is healthy."),
            _ => format!("{} have rebooted, and are healthy.", counted(names.len(), "node")),
        };
        let work = PreparedOperation::new(snapshot.overlooking_the_unreachable(), tasks, done);
        Ok(PreparedOperation { attempt: Some(attempt), ..work.asking(question) })
    }
}
