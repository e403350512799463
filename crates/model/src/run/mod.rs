//! The fold of events into the state of one operation. Its size does not grow with the output.

mod bounds;
mod node;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    path::PathBuf,
    time::Duration,
};

use bounds::push_bounded;
pub use bounds::time_between;
use jiff::Timestamp;
pub use node::{FailedStep, NodeRun, Progress, TaskRun, Upload};

use crate::{
    Access, ClusterStatus, Event, EventKind, Finding, Operation, Outcome, Phase, PlannedChange,
    Severity, TaskId, ids::step,
};

const NOTICES: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct RunState {
    pub operation: Option<Operation>,
    pub cluster: String,
    pub logs: Option<PathBuf>,
    pub started: Option<Timestamp>,
    pub nodes: Vec<NodeRun>,
    pub findings: Vec<Finding>,
    /// None until the plan is known.
    pub changes: Option<Vec<PlannedChange>>,
    pub notices: VecDeque<Notice>,
    pub status: Option<ClusterStatus>,
    pub parked: bool,
    pub stopping: bool,
    pub ending: Option<Ending>,
    positions: HashMap<String, usize>,
    clocks: BTreeMap<Phase, PhaseClock>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub outcome: Outcome,
    pub message: String,
    pub access: Option<Access>,
    pub time: Timestamp,
}

/// The same words from many nodes are one notice.
#[derive(Clone, Debug)]
pub struct Notice {
    pub severity: Severity,
    pub nodes: Vec<String>,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
struct PhaseClock {
    workers: usize,
    since: Timestamp,
    total: Duration,
}

impl PhaseClock {
    fn start(&mut self, time: Timestamp) {
        if self.workers == 0 {
            self.since = time;
        }
        self.workers += 1;
    }

    fn stop(&mut self, time: Timestamp) {
        self.workers = self.workers.saturating_sub(1);
        if self.workers == 0 {
            self.total += time_between(self.since, time);
        }
    }
}

impl RunState {
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            EventKind::OperationStarted { operation, cluster, nodes, logs } => {
                *self = Self {
                    operation: Some(*operation),
                    cluster: cluster.clone(),
                    logs: logs.clone(),
                    started: Some(event.time),
                    positions: nodes.iter().map(|node| node.name.clone()).zip(0..).collect(),
                    nodes: nodes.iter().cloned().map(NodeRun::new).collect(),
                    ..Self::default()
                };
            }
            EventKind::Findings { findings } => self.findings.clone_from(findings),
            EventKind::Planned { tasks, changes } => {
                self.stop_clocks(event.time);
                self.plan(tasks);
                self.changes = Some(changes.clone());
            }
            EventKind::Parked => self.parked = true,
            EventKind::Stopping => self.stopping = true,
            EventKind::Notice { severity, text } => self.note(*severity, text, event.node.as_ref()),
            EventKind::Status { status } => self.status = Some((**status).clone()),
            EventKind::OperationFinished { outcome, message, access } => {
                self.stop_clocks(event.time);
                self.parked = false;
                self.ending = Some(Ending {
                    outcome: *outcome,
                    message: message.clone(),
                    access: access.clone(),
                    time: event.time,
                });
            }
            _ => self.apply_to_node(event),
        }
    }

    /// For each phase that ran, the wall time in which any node worked on it.
    pub fn phase_times(&self) -> Vec<(Phase, Duration)> {
        self.clocks.iter().map(|(phase, clock)| (*phase, clock.total)).collect()
    }

    pub fn node(&self, name: &str) -> Option<&NodeRun> {
        self.nodes.get(*self.positions.get(name)?)
    }

    /// The phases that any node has a task in.
    pub fn phases(&self) -> Vec<Phase> {
        let mut phases = Vec::new();
        for task in self.nodes.iter().flat_map(|node| &node.tasks) {
            if task.phase != Phase::Remedy && !phases.contains(&task.phase) {
                phases.push(task.phase);
            }
        }
        phases.sort();
        phases
    }

    /// Tasks done, and tasks in all.
    pub fn progress(&self) -> (usize, usize) {
        self.nodes.iter().map(NodeRun::progress).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
    }

    fn note(&mut self, severity: Severity, text: &str, node: Option<&String>) {
        match self.notices.iter_mut().find(|notice| notice.text == text) {
            Some(known) => {
                known.nodes.extend(node.filter(|node| !known.nodes.contains(node)).cloned())
            }
            None => {
                let notice = Notice {
                    severity,
                    nodes: node.into_iter().cloned().collect(),
                    text: text.to_owned(),
                };
                push_bounded(&mut self.notices, notice, NOTICES);
            }
        }
    }

    fn plan(&mut self, tasks: &[TaskId]) {
        for node in &mut self.nodes {
            node.tasks.retain(|task| task.step == step::CONNECT);
            node.failed.take_if(|failed| failed.step != step::CONNECT);
            node.waiting_on = None;
        }
        for id in tasks {
            if let Some(&position) = self.positions.get(&id.node) {
                self.nodes[position].task(id.phase, id.step);
            }
        }
    }

    /// Ends the steps that were abandoned, which send no event of their own.
    fn stop_clocks(&mut self, time: Timestamp) {
        for node in &mut self.nodes {
            node.upload = None;
            for task in node.tasks.iter_mut().filter(|task| task.progress == Progress::Running) {
                task.progress = Progress::Pending;
                self.clocks.entry(task.phase).or_default().stop(time);
            }
        }
    }

    fn apply_to_node(&mut self, event: &Event) {
        let Some(&position) = event.node.as_ref().and_then(|name| self.positions.get(name)) else {
            return;
        };
        let node = &mut self.nodes[position];
        let step = event.step.unwrap_or(step::CONNECT);
        let progress = match &event.kind {
            EventKind::StepStarted { .. } => Progress::Running,
            EventKind::StepDone { .. } => Progress::Done,
            EventKind::StepFailed { .. } => Progress::Failed,
            _ => return node.observe(event),
        };
        node.waiting_on = None;
        node.upload.take_if(|upload| upload.step == event.step);
        node.failed.take_if(|failed| failed.step == step && event.phase != Some(Phase::Remedy));
        if let EventKind::StepFailed { failure } = &event.kind {
            // A remedy that fails leaves the first diagnosis standing.
            if event.phase != Some(Phase::Remedy) || node.failed.is_none() {
                let failure = failure.clone();
                node.failed = Some(FailedStep { step, failure, findings: Vec::new() });
            }
        }
        let task = node.task(event.phase.unwrap_or(Phase::SshTrust), step);
        match (task.progress == Progress::Running, progress == Progress::Running) {
            (false, true) => self.clocks.entry(task.phase).or_default().start(event.time),
            (true, false) => self.clocks.entry(task.phase).or_default().stop(event.time),
            _ => {}
        }
        task.progress = progress;
        self.parked &= task.phase == Phase::Remedy;
        match &event.kind {
            EventKind::StepStarted { title } => {
                task.title.clone_from(title);
                task.started = Some(event.time);
            }
            EventKind::StepDone { changed } => task.changed |= changed,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{
        node::{OUTPUT_LINE_BYTES, OUTPUT_LINES},
        *,
    };
    use crate::{Failure, NodeHeading, Role};

    fn started() -> RunState {
        let heading = |name: &str| NodeHeading {
            name: name.into(),
            address: name.into(),
            role: Role::Worker,
        };
        let mut run = RunState::default();
        let nodes = vec![heading("a"), heading("b")];
        let (operation, cluster) = (Operation::Apply, "lab".into());
        at(&mut run, 0, "", EventKind::OperationStarted { operation, cluster, nodes, logs: None });
        run
    }

    fn at(run: &mut RunState, second: i64, node: &str, kind: EventKind) {
        run.apply(&Event {
            v: Event::VERSION,
            seq: 0,
            time: Timestamp::from_second(second).unwrap(),
            node: Some(node.into()),
            phase: Some(Phase::Host),
            step: Some(step::SWAP),
            kind,
        });
    }

    fn start() -> EventKind {
        EventKind::StepStarted { title: "Turn off swap".into() }
    }

    #[test]
    fn overlapping_work_counts_once_and_idle_time_not_at_all() {
        let mut run = started();
        at(&mut run, 0, "a", start());
        at(&mut run, 2, "b", start());
        at(&mut run, 3, "a", EventKind::StepDone { changed: true });
        at(&mut run, 5, "b", EventKind::StepFailed { failure: Failure::new("no") });
        at(&mut run, 60, "b", start());
        let (outcome, message) = (Outcome::Interrupted, String::new());
        at(&mut run, 61, "", EventKind::OperationFinished { outcome, message, access: None });
        assert_eq!(run.phase_times(), [(Phase::Host, Duration::from_secs(6))]);
        assert_eq!(run.progress(), (1, 2));
    }

    #[test]
    fn trying_again_clears_the_failure_and_unparks() {
        let mut run = started();
        at(&mut run, 1, "a", EventKind::StepFailed { failure: Failure::new("no") });
        at(&mut run, 1, "", EventKind::Parked);
        assert!(run.parked && run.nodes[0].failed.is_some());
        at(&mut run, 2, "a", start());
        assert!(!run.parked && run.nodes[0].failed.is_none());
    }

    #[test]
    fn the_same_notice_from_many_nodes_is_kept_once() {
        let mut run = started();
        for node in ["a", "b", "a"] {
            at(
                &mut run,
                1,
                node,
                EventKind::Notice { severity: Severity::Info, text: "no vim".into() },
            );
        }
        assert_eq!(run.notices.len(), 1);
        assert_eq!(run.notices[0].nodes, ["a", "b"]);
    }

    #[test]
    fn output_is_bounded_in_lines_and_in_length() {
        let mut run = started();
        for _ in 0..2 * OUTPUT_LINES {
            at(&mut run, 1, "a", EventKind::Output { line: "节".repeat(1000) });
        }
        assert_eq!(run.nodes[0].output.len(), OUTPUT_LINES);
        assert!(run.nodes[0].output[0].len() <= OUTPUT_LINE_BYTES);
    }

    #[test]
    fn a_resumed_upload_is_timed_from_where_it_resumed() {
        let mut run = started();
        for (second, bytes) in [(10, 5000), (12, 7000)] {
            at(
                &mut run,
                second,
                "a",
                EventKind::Uploading { file: "f".into(), bytes, total: 9000 },
            );
        }
        assert_eq!(run.nodes[0].upload.as_ref().unwrap().bytes_per_second, Some(1000));
    }
}
