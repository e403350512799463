//! Builds that are cut short. `docs/resilience.md` says what must hold.

mod keepsake;
mod kills;
mod locks;
mod mishaps;
mod points;
mod secrets;

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kubewright_lab::harness::{Background, Scenario};
use kubewright_lab::{Login, Node, Options, paths};
use kubewright_model::{Event, EventKind, Finding};

const FIRST: Node = Node::Master(1);
/// A run that takes longer counts as waiting for ever.
const LIMIT: Duration = Duration::from_secs(420);

/// Parts of command lines that are all running at once, in the middle of each long command.
const IN_APT: &[&str] = &["--unpack", "apt-get"];
const IN_INIT: &[&str] = &["kubeadm init --config", "etcd --advertise"];
const IN_ETCD_JOIN: &[&str] = &["kubeadm join --config", "etcd --advertise"];

/// With a password and sudo, so that there is a secret to lose.
fn shape(masters: u8, workers: u8) -> Options {
    Options { masters, workers, login: Login::Password, ..Options::default() }
}

fn start_apply(lab: &Scenario) -> Result<Background> {
    lab.apply_in_background(lab.jump(lab.product()))
}

/// Failed checks, kept for the end: one lab is to show all that is wrong.
#[derive(Default)]
struct Faults(RefCell<Vec<String>>);

impl Faults {
    fn note(&self, check: Result<()>) {
        if let Err(error) = check {
            eprintln!("   FAULT {error:#}");
            self.0.borrow_mut().push(format!("{error:#}"));
        }
    }

    fn unless(&self, holds: bool, fault: impl Into<String>) {
        self.note(holds.then_some(()).context(fault.into()));
    }

    fn verdict(self) -> Result<()> {
        let faults = self.0.into_inner();
        ensure!(faults.is_empty(), "{}", faults.join("\n"));
        Ok(())
    }
}

/// The errors that preflight or a diagnosis reported, causes first.
fn errors(events: &[Event]) -> impl Iterator<Item = &Finding> {
    let reported = events.iter().flat_map(|event| match &event.kind {
        EventKind::Findings { findings } | EventKind::Diagnosed { findings } => &findings[..],
        _ => &[],
    });
    reported.filter(|finding| finding.blocks())
}

/// What went wrong in a run, and how it ended.
fn account(events: &[Event]) -> String {
    let happened = events.iter().filter_map(|event| {
        let text = match &event.kind {
            EventKind::StepFailed { failure } => &failure.message,
            EventKind::OperationFinished { message, .. } => message,
            _ => return None,
        };
        let place = [event.node.as_deref(), event.step.map(|step| step.as_str())]
            .map(|part| part.unwrap_or("-"));
        Some(format!("{}: {text}", place.join(" ")))
    });
    let found = errors(events).map(|it| format!("{}: {} {:?}", it.id, it.summary, it.evidence));
    happened.chain(found).map(|line| format!("\n           {line}")).collect()
}

/// Has the doctor apply the first remedy that a failed run offered.
fn take_remedy(lab: &Scenario, events: &[Event]) -> Result<()> {
    let is_fixable = |it: &&Finding| it.remedies.iter().any(|remedy| !remedy.actions.is_empty());
    let finding = errors(events).find(is_fixable).context("the run offers no remedy")?;
    let node = finding.node.as_ref().map(|node| format!("@{node}")).unwrap_or_default();
    // An unfinished cluster has other findings, so the exit status says nothing.
    let output = lab.try_kubewright(&["doctor", &format!("--fix={}{node}", finding.id)])?;
    ensure!(
        output.stderr.contains(&format!("fixed {}", finding.id)),
        "the remedy failed: {output}"
    );
    Ok(())
}

/// The next `apply` must succeed, or else the one after a remedy that it offers.
fn finish(lab: &Scenario, start: impl Fn() -> Result<Background>) -> Result<()> {
    let mut run = start()?;
    if !run.finish(LIMIT)?.succeeded() {
        eprintln!("         it needs a remedy:{}", account(&run.events));
        take_remedy(lab, &run.events)?;
        let mut run = start()?;
        let succeeded = run.finish(LIMIT)?.succeeded();
        ensure!(succeeded, "apply fails after its remedy:{}", account(&run.events));
    }
    Ok(())
}

/// On the first jump host.
fn newest_journal() -> Option<PathBuf> {
    let runs = fs::read_dir(paths::work().join(".kubewright/runs/lab")).into_iter().flatten();
    runs.flatten().map(|run| run.path().join("events.jsonl")).max()
}

fn journal() -> Vec<Event> {
    events_in(newest_journal())
}

fn events_in(journal: Option<PathBuf>) -> Vec<Event> {
    let text = journal.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Whether the run in the live panes has ended, or can do no more.
fn is_at_rest() -> bool {
    let rests = |event: &Event| {
        matches!(event.kind, EventKind::Parked | EventKind::OperationFinished { .. })
    };
    journal().iter().any(rests)
}
