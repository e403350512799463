//! A cluster's later life. Each operation prepares its work in a file here; one loop plans, asks and runs it.

mod backup;
mod certs;
mod join_command;
mod remove;
mod reset;
mod upgrade;

use std::sync::Arc;

use kubewright_engine::{Run, Task};
use kubewright_model::{
    Cluster, Details, Failure, Operation, Outcome, Question, Risk, Severity, Survey,
};
use kubewright_steps::outage_warning;

use super::{
    Session,
    build::Verdict,
    control::{Controls, End},
    survey::Look,
};

/// An operation that is ready to be planned.
struct Work {
    look: Look,
    tasks: Vec<Task>,
    /// None where nothing on the nodes changes.
    question: Option<String>,
    /// What must be typed to confirm it.
    word: Option<String>,
    /// Nodes that go out of the cluster file once it has succeeded.
    departed: Vec<String>,
    done: String,
}

impl Work {
    fn new(look: Look, tasks: Vec<Task>, done: String) -> Self {
        Self { look, tasks, question: None, word: None, departed: Vec::new(), done }
    }

    fn asking(self, question: String) -> Self {
        Self { question: Some(question), ..self }
    }

    fn by_typing(self, word: &str) -> Self {
        Self { word: Some(word.to_owned()), ..self }
    }
}

/// An operation's refusal to start.
fn refused(why: impl std::fmt::Display) -> End {
    End::new(Outcome::Blocked, format!("Nothing was changed: {why}."))
}

/// Changing a cluster means rewriting its balancers and packages, which is ours to do only after `--adopt`.
fn require_ours(look: &Look) -> Result<(), End> {
    let acting = look.survey.acting(&look.cluster).and_then(|it| look.survey.facts.get(&it.name));
    match acting.map(|facts| (&facts.record, facts.is_foreign())) {
        Some((Some(record), _)) if record.cluster != look.cluster.name => {
            Err(refused(format!("these machines belong to the cluster {}", record.cluster)))
        }
        Some((_, true)) => Err(refused(
            "something else built this cluster; `kubewright apply --adopt` takes it over first",
        )),
        _ => Ok(()),
    }
}

impl Look {
    /// For work that is complete without the nodes that could not be reached.
    fn overlooking_the_unreachable(&self) -> Self {
        let survey = Survey { unreachable: Default::default(), ..Survey::clone(&self.survey) };
        Self { survey: Arc::new(survey), ..self.clone() }
    }
}

impl Session {
    async fn prepare(
        &self,
        operation: Operation,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        match operation {
            Operation::RemoveNode => self.prepare_removal(cluster, details).await,
            Operation::Upgrade => self.prepare_upgrade(cluster, details).await,
            Operation::RenewCerts => self.prepare_renewal(cluster).await,
            Operation::Backup => self.prepare_backup(cluster, details).await,
            Operation::Restore => self.prepare_restore(cluster, details).await,
            Operation::Reset => self.prepare_reset(cluster, details).await,
            _ => Err(Failure::new(format!("`{operation}` changes no node")).into()),
        }
    }

    pub(super) async fn change(
        &self,
        operation: Operation,
        cluster: &Arc<Cluster>,
        details: &Details,
        controls: &mut Controls,
    ) -> Result<End, End> {
        loop {
            let Work { look, tasks, question, word, departed, done } =
                controls.unless_stopped(self.prepare(operation, cluster, details)).await??;
            let mut run = Run::new(tasks, self.reporter.clone());
            let changes = controls.unless_stopped(self.make_plan(&mut run)).await?;
            let risk = changes.iter().map(|planned| planned.change.risk).max();
            if let (Some(text), Some(risk)) = (question, risk) {
                let risk = if word.is_some() { risk.max(Risk::Destructive) } else { risk };
                let question = Question::Confirm { text, risk, type_to_confirm: word };
                self.confirm_plan(question, controls).await?;
            }
            if let Verdict::Finished = self.carry_out(run, &look, controls).await? {
                departed.iter().for_each(|name| self.strike_from_file(name));
                let renews_access = matches!(
                    operation,
                    Operation::Upgrade | Operation::RenewCerts | Operation::Restore
                );
                let access = self.access(&look).filter(|_| renews_access);
                return Ok(End { access, ..End::new(Outcome::Succeeded, done) });
            }
        }
    }

    /// Left in the file, the node would be built again by the next `apply`.
    fn strike_from_file(&self, name: &str) {
        let file = self.store.cluster_file();
        match kubewright_config::remove_node(file, name) {
            Ok(()) => self
                .reporter
                .notice(Severity::Info, format!("{name} was taken out of {}", file.display())),
            Err(problem) => self.reporter.notice(
                Severity::Warning,
                format!("take {name} out of {} yourself: {problem}", file.display()),
            ),
        }
    }

    /// Adds to a question that restarting control planes will stop the API, if it will.
    pub(super) async fn with_outage(&self, question: String, look: &Look) -> String {
        let Some(warning) = outage_warning(&self.site(look)).await else { return question };
        self.reporter.notice(Severity::Warning, warning.clone());
        format!("{question} Note that {warning}.")
    }
}
