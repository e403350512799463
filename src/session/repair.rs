//! Runs a remedy, then looks again to see whether it worked.

use std::sync::Arc;

use kubewright_engine::{Progress, Run};
use kubewright_model::{Action, Cluster, EventKind, Failure, Finding, Remedy};
use kubewright_steps::remedy_tasks;

use super::{Session, diagnosis::Occasion, survey::Look};

pub(super) struct Fix {
    pub(super) finding: Finding,
    pub(super) remedy: Remedy,
}

impl Fix {
    pub(super) fn is_for(&self, finding: &Finding) -> bool {
        // One node can have the same finding twice, as for two stopped services.
        let offers_it = || finding.remedies.iter().any(|remedy| remedy.id == self.remedy.id);
        finding.id == self.finding.id && finding.node == self.finding.node && offers_it()
    }
}

impl Session {
    /// A remedy outside any operation, which therefore takes the locks itself.
    pub(super) async fn fix_alone(
        self: Arc<Self>,
        fix: Fix,
        cluster: Arc<Cluster>,
        occasion: Occasion,
    ) {
        let attempts = self.connect_all(&cluster).await;
        match self.lock(&attempts, "a kubewright remedy").await {
            Ok(()) => {
                let bundle = self.open_bundle(&cluster.bundles).await.ok().flatten();
                self.fix(
                    &fix,
                    &Look { bundle, ..self.examine(&cluster, attempts).await },
                    &occasion,
                )
                .await;
            }
            Err(failure) => self.report_remedy(&fix, Err(failure.message)),
        }
        self.unlock(&cluster).await;
    }

    /// Whether it worked. `look` must be fresh, since remedies check on it that they are safe.
    pub(super) async fn fix(&self, fix: &Fix, look: &Look, occasion: &Occasion) -> bool {
        let Fix { finding, remedy } = fix;
        let started = EventKind::RemedyStarted {
            finding: finding.id.clone(),
            remedy: remedy.id.clone(),
            summary: remedy.summary.clone(),
        };
        self.reporter_for(finding).emit(started);
        let verdict = match self.perform(remedy, look).await {
            Ok(()) => self.confirm(fix, look, occasion).await,
            Err(failure) => Err(failure.message),
        };
        let worked = verdict.is_ok();
        self.report_remedy(fix, verdict);
        worked
    }

    async fn perform(&self, remedy: &Remedy, look: &Look) -> Result<(), Failure> {
        if remedy.actions.is_empty() {
            return Err(Failure::new("this remedy has to be done by hand"));
        }
        for action in &remedy.actions {
            if let Action::TrustHostKey { host, port, key } = &action.action {
                self.logins.pin_host_key(host, *port, key)?;
            }
        }
        let tasks = remedy_tasks(&self.site(look), &remedy.actions, &self.reporter)?;
        let progress = Run::new(tasks, self.reporter.clone()).next().await;
        for action in remedy
            .actions
            .iter()
            .filter(|action| matches!(action.action, Action::RenewIdentity { .. }))
        {
            // The connection still shows the old host key.
            self.logins.forget(&action.node);
        }
        match progress {
            Progress::Failed(_, failure) => Err(failure),
            _ => Ok(()),
        }
    }

    async fn confirm(&self, fix: &Fix, before: &Look, occasion: &Occasion) -> Result<(), String> {
        let mut attempts = before.attempts();
        for node in fix.remedy.actions.iter().filter_map(|action| before.cluster.node(&action.node))
        {
            attempts.insert(node.name.clone(), self.logins.connect(node).await);
        }
        let look =
            Look { bundle: before.bundle.clone(), ..self.examine(&before.cluster, attempts).await };
        let findings = look.diagnose(occasion).await;
        let Some(left) = findings.iter().find(|finding| fix.is_for(finding)) else { return Ok(()) };
        let message = match findings.iter().find(|cause| left.caused_by.as_ref() == Some(&cause.id))
        {
            Some(cause) => format!("it is still so, for a deeper reason: {}", cause.summary),
            None => format!("it is still so: {}", left.summary),
        };
        if let Occasion::Failed(task, _) = occasion {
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
            finding: fix.finding.id.clone(),
            remedy: fix.remedy.id.clone(),
            worked: verdict.is_ok(),
            message: verdict
                .err()
                .unwrap_or_else(|| "checked again, and the problem is gone".to_owned()),
        });
    }
}
