//! Runs a remedy, then looks again to see whether it worked.

use kubewright_engine::Progress;
use kubewright_model::{Action, NodeAction};
use kubewright_steps::remedy_tasks;
use tokio::time::{Instant, sleep};

use super::{control::Fix, prelude::*};

const PAUSE: Duration = Duration::from_secs(1);

impl Session {
    /// A remedy outside any operation, which therefore takes the locks itself.
    pub(super) async fn fix_alone(
        self: Arc<Self>,
        fix: Fix,
        cluster: Arc<Cluster>,
        trigger: Trigger,
    ) {
        let attempts = self.connect_all(&cluster).await;
        match self.lock(&attempts, "a kubewright remedy").await {
            Ok(()) => {
                let bundle = self.open_bundle(&cluster.bundles).await.ok().flatten();
                self.fix(
                    &fix,
                    &ClusterSnapshot { bundle, ..self.examine(&cluster, attempts).await },
                    &trigger,
                )
                .await;
            }
            Err(failure) => self.report_remedy(&fix, Err(failure.message)),
        }
        self.unlock(&cluster).await;
    }

    /// Whether it worked. `snapshot` must be fresh, since remedies check on it that they are safe.
    pub(super) async fn fix(
        &self,
        fix: &Fix,
        snapshot: &ClusterSnapshot,
        trigger: &Trigger,
    ) -> bool {
        let Fix { finding, remedy } = fix;
        let started = EventKind::RemedyStarted {
            finding: finding.id,
            remedy: remedy.id.clone(),
            summary: remedy.summary.clone(),
        };
        self.reporter_for(finding).emit(started);
        let is_drastic = remedy.actions.iter().any(|step| step.action.changes_membership());
        let earlier = match is_drastic || matches!(trigger, Trigger::Doctor) {
            true => snapshot.diagnose(trigger).await,
            false => Vec::new(),
        };
        // The finding may have been on screen for hours, and somebody may have fixed it meanwhile.
        let performed = match is_drastic && !earlier.iter().any(|now| fix.is_for(now)) {
            true => Err(Failure::new("the nodes no longer call for it, so nothing was done")),
            false => self.perform(remedy, snapshot).await,
        };
        let verdict = match performed {
            Ok(()) => self.confirm(fix, snapshot, trigger).await,
            Err(failure) => Err(failure.message),
        };
        let worked = verdict.is_ok();
        if let (Ok(left), Trigger::Doctor) = (&verdict, trigger) {
            self.await_recovery(snapshot, &earlier, left.clone()).await;
        }
        self.report_remedy(fix, verdict.map(drop));
        worked
    }

    /// Symptoms outlast their cause for a while, and would meanwhile look like causes themselves.
    async fn await_recovery(
        &self,
        snapshot: &ClusterSnapshot,
        earlier: &[Finding],
        mut findings: Vec<Finding>,
    ) {
        let started = Instant::now();
        let is_due = |finding: &&Finding| started.elapsed() < patience(finding, earlier);
        while let Some(symptom) = findings.iter().find(is_due) {
            self.reporter_for(symptom).output(&format!("waiting for {} to clear", symptom.id));
            sleep(2 * PAUSE).await;
            findings = self.refresh(snapshot).await.diagnose(&Trigger::Doctor).await;
        }
    }

    async fn perform(&self, remedy: &Remedy, snapshot: &ClusterSnapshot) -> Result<(), Failure> {
        if remedy.actions.is_empty() {
            return Err(Failure::new("this remedy has to be done by hand"));
        }
        check_the_file_fits(remedy, snapshot).await?;
        // Only a remedy that the admin chose by name may replace an edited file.
        let overwrite_edits = snapshot.cluster.overwrite_edits || remedy.risk > Risk::Safe;
        let cluster = Arc::new(Cluster { overwrite_edits, ..Cluster::clone(&snapshot.cluster) });
        let snapshot = &ClusterSnapshot { cluster, ..snapshot.clone() };
        for action in &remedy.actions {
            if let Action::TrustHostKey { host, port, key } = &action.action {
                self.logins.pin_host_key(host, *port, key)?;
            }
        }
        let result = self.run_actions(&remedy.actions, snapshot).await;
        for action in remedy
            .actions
            .iter()
            .filter(|action| matches!(action.action, Action::RenewIdentity { .. }))
        {
            // The connection still shows the old host key.
            self.logins.forget(&action.node);
        }
        result
    }

    /// Surveys again whenever the members have changed, since steps go by who is in the cluster.
    async fn run_actions(
        &self,
        actions: &[NodeAction],
        first: &ClusterSnapshot,
    ) -> Result<(), Failure> {
        let stages = actions.split_inclusive(|step| step.action.changes_membership());
        for (index, stage) in stages.enumerate() {
            let snapshot = if index == 0 { first.clone() } else { self.refresh(first).await };
            let tasks = remedy_tasks(&self.run_context(&snapshot), stage, &self.reporter)?;
            let mut run = Run::new(tasks, self.reporter.clone());
            if let Progress::Failed(_, failure) = run.next().await {
                return Err(failure);
            }
        }
        Ok(())
    }

    /// The findings that are left, if the remedy's own has gone.
    async fn confirm(
        &self,
        fix: &Fix,
        before: &ClusterSnapshot,
        trigger: &Trigger,
    ) -> Result<Vec<Finding>, String> {
        let mut attempts = before.attempts();
        let nodes =
            || fix.remedy.actions.iter().filter_map(|action| before.cluster.machine(&action.node));
        for node in nodes() {
            attempts.insert(node.name.clone(), self.logins.connect(node).await);
        }
        // systemd calls a service started before it has had the time to fail.
        if fix.remedy.actions.iter().any(|step| matches!(step.action, Action::RestartUnit { .. })) {
            sleep(PAUSE).await;
        }
        let snapshot = ClusterSnapshot {
            bundle: before.bundle.clone(),
            ..self.examine(&before.cluster, attempts).await
        };
        let findings = snapshot.diagnose(trigger).await;
        let Some(left) = findings.iter().find(|finding| fix.is_for(finding)) else {
            // A finding also goes when its node can no longer be seen.
            let was_reached = |name: &String| before.machines.contains_key(name);
            let lost = nodes()
                .filter(|node| was_reached(&node.name))
                .find_map(|node| snapshot.survey.unreachable.get(&node.name));
            return lost.map_or(Ok(findings), |why| Err(format!("it could not be checked: {why}")));
        };
        let message = match findings.iter().find(|cause| left.caused_by.as_ref() == Some(&cause.id))
        {
            Some(cause) => format!("it is still so, for a deeper reason: {}", cause.summary),
            None => format!("it is still so: {}", left.summary),
        };
        if let Trigger::Failed(task, _) = trigger {
            self.reporter.for_task(task).emit(EventKind::Diagnosed { findings });
        }
        Err(message)
    }

    fn reporter_for(&self, finding: &Finding) -> kubewright_engine::Reporter {
        finding
            .node
            .as_ref()
            .map_or_else(|| self.reporter.clone(), |node| self.reporter.for_node(node))
    }

    fn report_remedy(&self, fix: &Fix, verdict: Result<(), String>) {
        self.reporter_for(&fix.finding).emit(EventKind::RemedyFinished {
            finding: fix.finding.id,
            remedy: fix.remedy.id.clone(),
            worked: verdict.is_ok(),
            message: verdict
                .err()
                .unwrap_or_else(|| "checked again, and the problem is gone".to_owned()),
        });
    }
}

/// A remedy acts on the file's addresses, and some write the file's settings to them.
async fn check_the_file_fits(remedy: &Remedy, snapshot: &ClusterSnapshot) -> Result<(), Failure> {
    let does =
        |is_meant: fn(&Action) -> bool| remedy.actions.iter().any(|step| is_meant(&step.action));
    let refusal = |why: String| Err(failure!("nothing was done: {why}"));
    if let Some((name, mismatch)) = snapshot.survey.membership.in_doubt()
        && does(|action| !matches!(action, Action::TrustHostKey { .. }))
    {
        return refusal(format!("{name} {mismatch}"));
    }
    if does(|action| matches!(action, Action::RerunStep { .. }) || action.changes_membership())
        && let Some(why) = snapshot.staleness(&[]).or(snapshot.changed_settings().await)
    {
        return refusal(why);
    }
    Ok(())
}

/// How long a finding is given to clear by itself: no time at all unless it has just lost its cause.
fn patience(finding: &Finding, earlier: &[Finding]) -> Duration {
    let was_a_symptom = |old: &Finding| {
        (&old.id, &old.node) == (&finding.id, &finding.node) && old.caused_by.is_some()
    };
    if finding.caused_by.is_some() || !earlier.iter().any(was_a_symptom) {
        return Duration::ZERO;
    }
    // systemd retries the kubelet every ten seconds; a service that is down after that needs its own remedy.
    let has_remedy = finding.remedies.iter().any(|remedy| !remedy.actions.is_empty());
    Duration::from_secs(if has_remedy { 12 } else { 60 })
}

#[cfg(test)]
mod tests {
    use kubewright_model::FindingId;
    use kubewright_model::Severity;

    use super::*;

    #[test]
    fn only_a_symptom_whose_cause_has_gone_is_waited_for() {
        let not_ready = |caused_by: Option<&'static str>| Finding {
            id: FindingId::new("node-not-ready"),
            node: Some("a".into()),
            severity: Severity::Error,
            summary: String::new(),
            evidence: vec![],
            caused_by: caused_by.map(FindingId::new),
            remedies: vec![],
        };
        let waits = |before, now| !patience(&not_ready(now), &[not_ready(before)]).is_zero();
        assert!(waits(Some("swap-enabled"), None));
        assert!(!waits(Some("swap-enabled"), Some("clock-skew")) && !waits(None, None));
    }
}
