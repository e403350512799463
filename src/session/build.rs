//! The repair loop: runs an operation's tasks, diagnoses each failure, and takes fixes and retries meanwhile.

use std::collections::BTreeMap;

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use kubewright_engine::{Progress, Run};
use kubewright_model::{EventKind, Failure, Finding, Outcome, TaskId};

use super::{
    Session,
    control::{Control, Controls, End},
    diagnosis::Occasion,
    repair::Fix,
    survey::Look,
};

pub(super) enum Verdict {
    Finished,
    /// A node that the survey missed may be back, so the tasks must be planned afresh.
    StartOver,
}

/// Work beside the tasks, which go on meanwhile.
enum SideJob {
    Diagnosed(TaskId, Vec<Finding>),
    Fixed { worked: bool, nodes: Vec<String> },
}

struct Build<'a> {
    session: &'a Session,
    look: &'a Look,
    run: Run,
    failures: BTreeMap<TaskId, (Failure, Vec<Finding>)>,
    side_jobs: FuturesUnordered<BoxFuture<'a, SideJob>>,
    /// Why the engine has nothing running, if it has not.
    rest: Option<Progress>,
    start_over: bool,
    stopping: bool,
}

impl Session {
    pub(super) async fn carry_out(
        &self,
        run: Run,
        look: &Look,
        controls: &mut Controls,
    ) -> Result<Verdict, End> {
        let (failures, side_jobs) = Default::default();
        let mut build = Build {
            session: self,
            look,
            run,
            failures,
            side_jobs,
            rest: None,
            start_over: false,
            stopping: false,
        };
        loop {
            tokio::select! {
                progress = build.run.next(), if build.rest.is_none() => build.on_progress(progress),
                Some(job) = build.side_jobs.next() => build.on_side_job(job),
                control = controls.next() => match control {
                    Control::Stop if build.stopping => return Err(build.stopped()),
                    Control::Stop => build.stop(),
                    Control::Retry(node) => build.retry(node.as_deref()),
                    Control::Fix(fix) => build.fix(*fix),
                },
            }
            match &build.rest {
                Some(_) if !build.side_jobs.is_empty() => {}
                Some(Progress::Finished) if look.survey.unreachable.is_empty() => {
                    return Ok(Verdict::Finished);
                }
                Some(_) if build.stopping => return Err(build.stopped()),
                Some(_) if build.start_over => return Ok(Verdict::StartOver),
                Some(_) => self.reporter.emit(EventKind::Parked),
                None => {}
            }
        }
    }
}

impl Build<'_> {
    fn on_progress(&mut self, progress: Progress) {
        let Progress::Failed(task, failure) = progress else { return self.rest = Some(progress) };
        self.failures.insert(task.clone(), (failure.clone(), Vec::new()));
        let (session, look) = (self.session, self.look);
        let diagnosis = async move {
            let findings = session
                .look_again(look)
                .await
                .diagnose(&Occasion::Failed(task.clone(), failure))
                .await;
            SideJob::Diagnosed(task, findings)
        };
        self.side_jobs.push(diagnosis.boxed());
    }

    fn on_side_job(&mut self, job: SideJob) {
        match job {
            // A failure that was retried in the meantime needs no diagnosis any more.
            SideJob::Diagnosed(task, findings) => {
                if let Some((_, known)) = self.failures.get_mut(&task) {
                    known.clone_from(&findings);
                    self.session.reporter.for_task(&task).emit(EventKind::Diagnosed { findings });
                }
            }
            SideJob::Fixed { worked: true, nodes } => {
                nodes.iter().for_each(|node| self.retry(Some(node)))
            }
            SideJob::Fixed { .. } => {}
        }
    }

    fn retry(&mut self, node: Option<&str>) {
        let is_meant = |name: &str| node.is_none_or(|node| node == name);
        self.start_over |= self.look.survey.unreachable.keys().any(|name| is_meant(name));
        self.failures.retain(|task, _| !is_meant(&task.node));
        self.run.retry(node);
        self.rest = None;
    }

    fn fix(&mut self, fix: Fix) {
        let on_its_node = |task: &TaskId| fix.finding.node.as_ref() == Some(&task.node);
        let explained = || {
            self.failures.iter().filter(|(task, (_, known))| {
                on_its_node(task) || known.iter().any(|f| fix.is_for(f))
            })
        };
        let occasion = explained().next().map_or(Occasion::Preflight, |(task, (failure, _))| {
            Occasion::Failed(task.clone(), failure.clone())
        });
        let nodes = explained()
            .map(|(task, _)| task.node.clone())
            .chain(fix.finding.node.clone())
            .collect();
        let (session, look) = (self.session, self.look);
        let fixing = async move {
            let worked = session.fix(&fix, &session.look_again(look).await, &occasion).await;
            SideJob::Fixed { worked, nodes }
        };
        self.side_jobs.push(fixing.boxed());
    }

    fn stop(&mut self) {
        self.stopping = true;
        self.run.stop();
        self.session.hub.decline_open_questions();
        if self.rest.is_none() {
            self.session.reporter.emit(EventKind::Stopping);
        }
    }

    fn stopped(&self) -> End {
        let failed = self.failures.keys().map(|task| format!("{} ({})", task.node, task.step));
        let failed: Vec<String> = self
            .look
            .survey
            .unreachable
            .keys()
            .map(|name| format!("{name} (login)"))
            .chain(failed)
            .collect();
        let resume = "Running the same command again resumes from here.";
        match failed.is_empty()
            || self.rest.is_none()
            || self.rest == Some(Progress::Stopped) && self.failures.is_empty()
        {
            true => End::new(Outcome::Interrupted, format!("Stopped. {resume}")),
            false => {
                End::new(Outcome::Failed, format!("Failed on {}. {resume}", failed.join(", ")))
            }
        }
    }
}
