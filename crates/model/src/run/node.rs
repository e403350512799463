//! One node's part in an operation: its tasks, its newest output, and what went wrong.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::bounds::{push_bounded, time_between};
use crate::{Event, EventKind, Failure, Finding, NodeHeading, Phase, StepId, TaskId};

pub(super) const OUTPUT_LINES: usize = 100;
pub(super) const OUTPUT_LINE_BYTES: usize = 512;

#[derive(Clone, Debug)]
pub struct NodeRun {
    pub heading: NodeHeading,
    pub tasks: Vec<TaskRun>,
    pub waiting_on: Option<TaskId>,
    pub upload: Option<Upload>,
    /// The newest lines, oldest first.
    pub output: VecDeque<String>,
    pub failed: Option<FailedStep>,
}

#[derive(Clone, Debug)]
pub struct TaskRun {
    pub phase: Phase,
    pub step: StepId,
    pub title: String,
    pub progress: Progress,
    pub started: Option<Timestamp>,
    pub changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Pending,
    Running,
    Done,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Upload {
    pub file: String,
    pub bytes: u64,
    pub total: u64,
    pub bytes_per_second: Option<u64>,
    pub(super) step: Option<StepId>,
    first_seen: (Timestamp, u64),
}

/// A failed step that has not been tried again.
#[derive(Clone, Debug)]
pub struct FailedStep {
    pub step: StepId,
    pub failure: Failure,
    /// Empty until the diagnosis arrives.
    pub findings: Vec<Finding>,
}

impl NodeRun {
    pub(super) fn new(heading: NodeHeading) -> Self {
        Self {
            heading,
            tasks: Vec::new(),
            waiting_on: None,
            upload: None,
            output: VecDeque::new(),
            failed: None,
        }
    }

    /// Of the steps that are running, the one that started last.
    pub fn running(&self) -> Option<&TaskRun> {
        let running = self.tasks.iter().filter(|task| task.progress == Progress::Running);
        running.max_by_key(|task| task.started)
    }

    /// Tasks done, and tasks in all, leaving out remedies.
    pub fn progress(&self) -> (usize, usize) {
        let planned = || self.tasks.iter().filter(|task| task.phase != Phase::Remedy);
        (planned().filter(|task| task.progress == Progress::Done).count(), planned().count())
    }

    /// None when the node has no part in `phase`.
    pub fn progress_in(&self, phase: Phase) -> Option<Progress> {
        let states = self.tasks.iter().filter(|task| task.phase == phase).map(|task| task.progress);
        states.max_by_key(|progress| match progress {
            Progress::Done => 0,
            Progress::Pending => 1,
            Progress::Running => 2,
            Progress::Failed => 3,
        })
    }

    pub(super) fn task(&mut self, phase: Phase, step: StepId) -> &mut TaskRun {
        let known = self.tasks.iter().position(|task| task.phase == phase && task.step == step);
        let position = known.unwrap_or_else(|| {
            self.tasks.push(TaskRun {
                phase,
                step,
                title: step.to_string(),
                progress: Progress::Pending,
                started: None,
                changed: false,
            });
            self.tasks.len() - 1
        });
        &mut self.tasks[position]
    }

    pub(super) fn observe(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Waiting { on } => self.waiting_on = Some(on.clone()),
            EventKind::Output { line } => {
                let kept = &line[..line.floor_char_boundary(OUTPUT_LINE_BYTES)];
                push_bounded(&mut self.output, kept.to_owned(), OUTPUT_LINES);
            }
            EventKind::Uploading { file, bytes, total } => {
                let same =
                    self.upload.take().filter(|old| old.file == *file && old.bytes <= *bytes);
                let first_seen = same.map_or((event.time, *bytes), |old| old.first_seen);
                let millis = time_between(first_seen.0, event.time).as_millis() as u64;
                self.upload = (bytes < total).then(|| Upload {
                    file: file.clone(),
                    bytes: *bytes,
                    total: *total,
                    bytes_per_second: ((bytes - first_seen.1) * 1000).checked_div(millis),
                    step: event.step,
                    first_seen,
                });
            }
            EventKind::Diagnosed { findings } => {
                if let Some(failed) = &mut self.failed {
                    failed.findings.clone_from(findings);
                }
            }
            _ => {}
        }
    }
}
