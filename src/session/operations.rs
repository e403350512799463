//! Each operation, from its first event to its last.

use std::sync::Arc;

use kubewright_engine::Run;
use kubewright_model::{
    Answer, Cluster, EventKind, Finding, NodeHeading, Operation, Outcome, PlannedChange, Question,
    Risk, Severity,
};
use kubewright_steps::{apply_tasks, reset_tasks};

use super::{
    Session,
    build::Verdict,
    control::{Control, Controls, End},
    diagnosis::Occasion,
    survey::Look,
};
use crate::store::Journal;

impl Session {
    pub(super) async fn operate(
        self: Arc<Self>,
        operation: Operation,
        cluster: Arc<Cluster>,
        mut controls: Controls,
    ) {
        self.announce(operation, &cluster);
        let end = match operation {
            Operation::Apply => self.apply(&cluster, &mut controls).await,
            Operation::Reset => self.reset(&cluster, &mut controls).await,
            Operation::Preflight => {
                controls.unless_stopped(self.check(&cluster, Occasion::Preflight)).await.flatten()
            }
            Operation::Doctor => {
                controls.unless_stopped(self.check(&cluster, Occasion::Doctor)).await.flatten()
            }
            _ if operation.changes_nodes()
                || matches!(operation, Operation::CheckCerts | Operation::JoinCommand) =>
            {
                Err(End::new(Outcome::BadInput, "not supported yet"))
            }
            Operation::SupportBundle => {
                controls.unless_stopped(self.gather_support(&cluster)).await.flatten()
            }
            Operation::Plan => controls.unless_stopped(self.plan(&cluster)).await.flatten(),
            Operation::Status => controls.unless_stopped(self.status(&cluster)).await.flatten(),
            _ => controls.unless_stopped(self.fetch_kubeconfig(&cluster)).await.flatten(),
        };
        self.unlock(&cluster).await;
        let (Ok(End { mut outcome, message, access }) | Err(End { mut outcome, message, access })) =
            end;
        if self.hub.take_went_unanswered() && outcome != Outcome::Succeeded {
            outcome = Outcome::DecisionNeeded;
        }
        self.reporter.emit(EventKind::OperationFinished { outcome, message, access });
        self.hub.set_journal(None);
    }

    fn announce(&self, operation: Operation, cluster: &Cluster) {
        let changes_nodes = matches!(operation, Operation::Apply | Operation::Reset);
        let journal = changes_nodes
            .then(|| Journal::begin(&self.store.runs(&cluster.name), operation))
            .transpose();
        let (journal, error) =
            journal.map_or_else(|error| (None, Some(error)), |journal| (journal, None));
        let logs = journal.as_ref().map(|journal| journal.folder().to_owned());
        self.hub.set_journal(journal);
        self.hub.take_went_unanswered();
        let nodes = cluster.nodes.iter().map(|n| NodeHeading {
            name: n.name.clone(),
            address: n.address.clone(),
            role: n.role,
        });
        self.reporter.emit(EventKind::OperationStarted {
            operation,
            cluster: cluster.name.clone(),
            nodes: nodes.collect(),
            logs,
        });
        if let Some(error) = error {
            self.reporter
                .notice(Severity::Warning, format!("this run will have no log on disk: {error}"));
        }
    }

    /// The bundle is read first, so that a bad one is refused before any node is touched.
    async fn preflight(
        &self,
        cluster: &Arc<Cluster>,
        locking: Option<Operation>,
    ) -> Result<(Look, Vec<Finding>), End> {
        let bundle = self
            .open_bundle(&cluster.bundles)
            .await
            .map_err(|why| End::new(Outcome::BadInput, why))?;
        for (path, why) in bundle.iter().flat_map(|bundle| &bundle.skipped) {
            self.reporter.notice(Severity::Info, format!("not used: {}: {why}", path.display()));
        }
        let look = Look { bundle, ..self.survey(cluster, locking).await? };
        let (mut findings, shortfalls) =
            tokio::join!(look.diagnose(&Occasion::Preflight), self.shortfalls(&look));
        findings.extend(shortfalls);
        self.reporter.emit(EventKind::Findings { findings: findings.clone() });
        Ok((look, findings))
    }

    async fn check(&self, cluster: &Arc<Cluster>, occasion: Occasion) -> Result<End, End> {
        let findings = match occasion {
            Occasion::Preflight => self.preflight(cluster, None).await?.1,
            _ => {
                // A cluster can be ill long after its bundle has been put away.
                let (bundle, look) =
                    tokio::join!(self.open_bundle(&cluster.bundles), self.survey(cluster, None));
                let findings =
                    Look { bundle: bundle.ok().flatten(), ..look? }.diagnose(&occasion).await;
                self.reporter.emit(EventKind::Findings { findings: findings.clone() });
                findings
            }
        };
        Ok(blocked(&findings).unwrap_or_else(|| End::new(Outcome::Succeeded, "No problems found.")))
    }

    async fn make_plan(&self, run: &mut Run) -> Vec<PlannedChange> {
        let changes = run.plan().await;
        self.reporter.emit(EventKind::Planned { tasks: run.tasks(), changes: changes.clone() });
        changes
    }

    async fn plan(&self, cluster: &Arc<Cluster>) -> Result<End, End> {
        let (look, _) = self.preflight(cluster, None).await?;
        let changes = self
            .make_plan(&mut Run::new(
                apply_tasks(&self.site(&look), &self.reporter),
                self.reporter.clone(),
            ))
            .await;
        let missed: Vec<&str> = look.survey.unreachable.keys().map(String::as_str).collect();
        Ok(match (&missed[..], changes.len()) {
            ([], 0) => End::new(Outcome::Succeeded, "Nothing to change."),
            ([], count) => {
                End::new(Outcome::Succeeded, format!("{} to make.", counted(count, "change")))
            }
            _ => End::new(
                Outcome::Failed,
                format!("The plan is incomplete: {} could not be reached.", missed.join(", ")),
            ),
        })
    }

    async fn confirm_plan(&self, question: Question, controls: &mut Controls) -> Result<(), End> {
        match controls.unless_stopped(self.reporter.ask(question)).await? {
            Answer::Yes => Ok(()),
            _ => Err(End::new(Outcome::Interrupted, "Not confirmed, so nothing was changed.")),
        }
    }

    async fn apply(&self, cluster: &Arc<Cluster>, controls: &mut Controls) -> Result<End, End> {
        loop {
            let (look, findings) =
                controls.unless_stopped(self.preflight(cluster, Some(Operation::Apply))).await??;
            if let Some(refusal) = blocked(&findings) {
                self.reporter.emit(EventKind::Parked);
                match controls.next().await {
                    Control::Stop => return Err(refusal),
                    Control::Retry(_) => {}
                    Control::Fix(fix) => drop(
                        self.fix(&fix, &self.look_again(&look).await, &Occasion::Preflight).await,
                    ),
                }
                continue;
            }
            let mut run =
                Run::new(apply_tasks(&self.site(&look), &self.reporter), self.reporter.clone());
            let changes = controls.unless_stopped(self.make_plan(&mut run)).await?;
            if let Some(risk) = changes.iter().map(|planned| planned.change.risk).max() {
                let text =
                    format!("Make {} to {}?", counted(changes.len(), "change"), cluster.name);
                self.confirm_plan(
                    Question::Confirm { text, risk, type_to_confirm: None },
                    controls,
                )
                .await?;
            }
            if let Verdict::Finished = self.carry_out(run, &look, controls).await? {
                let state = if changes.is_empty() {
                    "was already as the file describes"
                } else {
                    "is ready"
                };
                let end =
                    End::new(Outcome::Succeeded, format!("The cluster {} {state}.", cluster.name));
                return Ok(End { access: self.access(&look), ..end });
            }
        }
    }

    async fn reset(&self, cluster: &Arc<Cluster>, controls: &mut Controls) -> Result<End, End> {
        loop {
            let look =
                controls.unless_stopped(self.survey(cluster, Some(Operation::Reset))).await??;
            let mut run =
                Run::new(reset_tasks(&self.site(&look), &self.reporter), self.reporter.clone());
            if !controls.unless_stopped(self.make_plan(&mut run)).await?.is_empty() {
                let text = format!(
                    "Delete the cluster {}, with all its workloads and etcd data? This cannot be undone.",
                    cluster.name
                );
                let question = Question::Confirm {
                    text,
                    risk: Risk::Destructive,
                    type_to_confirm: Some(cluster.name.clone()),
                };
                self.confirm_plan(question, controls).await?;
            }
            if let Verdict::Finished = self.carry_out(run, &look, controls).await? {
                return Ok(End::new(
                    Outcome::Succeeded,
                    format!(
                        "The cluster {} is gone, and its machines can be built again.",
                        cluster.name
                    ),
                ));
            }
        }
    }
}

fn blocked(findings: &[Finding]) -> Option<End> {
    let count = findings.iter().filter(|finding| finding.blocks()).count();
    (count > 0).then(|| {
        End::new(Outcome::Blocked, format!("{} to mend first.", counted(count, "problem")))
    })
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
