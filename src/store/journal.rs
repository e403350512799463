//! One folder for each run that changes nodes: its events as JSON lines, and each node's log as text.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use kubewright_model::{Event, EventKind, LastRun, Operation, StepId};

const EVENTS: &str = "events.jsonl";
const RUNS_KEPT: usize = 50;

pub struct Journal {
    folder: PathBuf,
    events: File,
}

impl Journal {
    pub fn begin(runs_folder: &Path, operation: Operation) -> io::Result<Self> {
        let operation = operation.to_string().replace(' ', "-");
        let folder = runs_folder
            .join(format!("{}-{operation}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
        fs::create_dir_all(&folder)?;
        for old in runs(runs_folder).iter().rev().skip(RUNS_KEPT) {
            fs::remove_dir_all(old)?;
        }
        Ok(Self { events: File::create(folder.join(EVENTS))?, folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn record(&mut self, event: &Event) -> io::Result<()> {
        self.events.write_all(format!("{}\n", serde_json::to_string(event)?).as_bytes())?;
        let (Some(node), Some(text)) = (&event.node, log_text(event)) else { return Ok(()) };
        // Opened for each line, since a large cluster's logs would use up the open-file limit.
        let mut log = File::options()
            .create(true)
            .append(true)
            .open(self.folder.join(format!("{node}.log")))?;
        log.write_all(format!("{} {text}\n", event.time.strftime("%H:%M:%S")).as_bytes())
    }
}

fn log_text(event: &Event) -> Option<String> {
    let step = event.step.map_or("", StepId::as_str);
    Some(match &event.kind {
        EventKind::StepStarted { title } => format!("== {step}: {title}"),
        EventKind::Output { line } => line.clone(),
        EventKind::StepFailed { failure } => format!("== {step} failed: {failure}"),
        EventKind::Diagnosed { findings } => format!("== cause: {}", findings.first()?.summary),
        EventKind::Notice { severity, text } => format!("{severity}: {text}"),
        _ => return None,
    })
}

/// Oldest first.
pub(super) fn runs(runs_folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(runs_folder).into_iter().flatten().flatten();
    let mut runs: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|run| run.join(EVENTS).exists()).collect();
    runs.sort();
    runs
}

/// Leaves out a line that a killed run cut short.
pub fn events_of(run: &Path) -> io::Result<impl Iterator<Item = Event> + use<>> {
    let lines = BufReader::new(File::open(run.join(EVENTS))?).lines().map_while(Result::ok);
    Ok(lines.filter_map(|line| serde_json::from_str(&line).ok()))
}

pub(super) fn summary(run: &Path) -> Option<LastRun> {
    let mut events = events_of(run).ok()?;
    let first = events.next()?;
    let EventKind::OperationStarted { operation, .. } = first.kind else { return None };
    let outcome = match events.last().map(|event| event.kind) {
        Some(EventKind::OperationFinished { outcome, .. }) => Some(outcome),
        _ => None,
    };
    Some(LastRun { operation, started: first.time, outcome, logs: run.to_owned() })
}
