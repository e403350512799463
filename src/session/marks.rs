//! Keeps an operation's mark on the nodes: from before its first change until after its last.

use std::collections::BTreeSet;

use async_trait::async_trait;
use kubewright_engine::{Inspection, Task, Work};
use kubewright_model::{Facts, Unfinished, ids::step};
use kubewright_node::{Script, marks::unmark_script};
use kubewright_steps::{is_routine, uncordon};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::prelude::*;

/// A sick node must not hold up the others.
const WRITE_LIMIT: Duration = Duration::from_secs(20);

pub(super) struct Marker {
    machines: BTreeMap<String, Machine>,
    mark: Mutex<Unfinished>,
    /// A backup on the jump host that goes as soon as the mark's own is there.
    outdated: Option<PathBuf>,
    /// The nodes whose drain has begun, and whether it has ended.
    drains: Mutex<BTreeMap<String, bool>>,
}

/// A task that notes on the nodes that it is about to begin.
struct Marked {
    marker: Arc<Marker>,
    task: Task,
    number: usize,
}

fn is_own(task: &Task) -> bool {
    !is_routine(&task.id) && !task.work.proves_itself()
}

impl Marker {
    /// Has `tasks` keep the mark up to date. Nothing is written until `begin`.
    pub(super) fn new(
        mut mark: Unfinished,
        outdated: Option<PathBuf>,
        snapshot: &ClusterSnapshot,
        tasks: &mut [Task],
    ) -> Arc<Self> {
        (mark.step, mark.steps) = (mark.step.min(tasks.len()), tasks.len());
        mark.furthest_step = 0;
        mark.last_own_step = tasks.iter().rposition(is_own).map_or(0, |index| index + 1);
        let machines = snapshot
            .own_nodes()
            .map(|(name, _, machine)| (name.clone(), machine.clone()))
            .collect();
        let marker =
            Arc::new(Self { machines, mark: mark.into(), outdated, drains: Mutex::default() });
        for (task, number) in tasks.iter_mut().zip(1..) {
            task.work = Arc::new(Marked { marker: marker.clone(), task: task.clone(), number });
        }
        marker
    }

    /// Gives the nodes that took it. Fails only if none did, since a node with a full disk must still be removable.
    async fn write(&self, only: Option<&str>) -> Result<Vec<String>, Failure> {
        let mark = {
            let mut mark = self.mark.lock();
            mark.revision += 1;
            mark.clone()
        };
        let write = async |(name, machine): (&String, &Machine)| {
            let written = timeout(WRITE_LIMIT, machine.mark(&mark)).await;
            written
                .unwrap_or_else(|_| Err(failure!("{name} does not answer")))
                .map(|()| name.clone())
        };
        let chosen = self.machines.iter().filter(|(name, _)| only.is_none_or(|it| it == *name));
        let results = join_all(chosen.map(write)).await;
        match results.iter().find_map(|result| result.as_ref().err()) {
            Some(why) if results.iter().all(Result::is_err) => {
                Err(failure!("the operation could not be noted on the nodes: {why}"))
            }
            _ => Ok(results.into_iter().flatten().collect()),
        }
    }

    pub(super) async fn begin(&self) -> Result<(), Failure> {
        let marked = self.write(None).await?;
        self.mark.lock().marked = marked;
        Ok(())
    }

    /// Removes the mark from the nodes for which `is_meant` holds.
    pub(super) async fn end(&self, is_meant: impl Fn(&String) -> bool) {
        let script = unmark_script(&self.mark.lock().key());
        run_on(
            self.machines
                .iter()
                .filter(|(name, _)| is_meant(name))
                .map(|(_, it)| (it, script.clone())),
        )
        .await;
    }
}

/// What cannot be removed now is removed by a later run.
async fn run_on(work: impl IntoIterator<Item = (&Machine, Script)>) {
    let quiet = |_: &str| {};
    join_all(
        work.into_iter().map(|(machine, script)| timeout(WRITE_LIMIT, machine.run(script, &quiet))),
    )
    .await;
}

#[async_trait]
impl Work for Marked {
    async fn inspect(&self) -> Result<Inspection, Failure> {
        self.task.work.inspect().await
    }

    async fn apply(&self) -> Result<(), Failure> {
        let Self { marker, task, number } = self;
        let node = &task.id.node;
        let commits = {
            let mut mark = marker.mark.lock();
            (mark.step, mark.doing) = (*number, format!("{} ({node})", task.title));
            mark.furthest_step = mark.furthest_step.max(*number);
            is_own(task) && !std::mem::replace(&mut mark.committed, true)
        };
        if commits || !marker.machines.contains_key(node) || marker.write(Some(node)).await.is_err()
        {
            marker.write(None).await?;
        }
        let note_drain = |has_ended| {
            (task.id.step == step::DRAIN)
                .then(|| marker.drains.lock().insert(node.clone(), has_ended))
        };
        note_drain(false);
        task.work.apply().await?;
        note_drain(true);
        if let (step::BACKUP, Some(outdated)) = (task.id.step, &marker.outdated) {
            std::fs::remove_file(outdated).ok();
        }
        Ok(())
    }

    fn proves_itself(&self) -> bool {
        self.task.work.proves_itself()
    }
}

impl Session {
    /// For a run that has failed or was stopped. It lets pods back on the nodes that stay as they were, and is
    /// forgotten if that undoes it.
    pub(super) async fn step_back(&self, marker: &Marker, snapshot: &ClusterSnapshot) {
        let (committed, drains) = (marker.mark.lock().committed, marker.drains.lock().clone());
        let (run_cx, mut is_undone) = (self.run_context(snapshot), !committed);
        let to_lift =
            Vec::from_iter(drains.iter().filter(|(_, has_ended)| !committed || !**has_ended));
        if !to_lift.is_empty() {
            // A `kubectl drain` that has only just started would cordon its node again.
            sleep(Duration::from_secs(2)).await;
        }
        for (node, _) in to_lift {
            let lifted = timeout(WRITE_LIMIT, uncordon(&run_cx, node, &self.reporter)).await;
            is_undone &= matches!(lifted, Ok(Ok(())));
        }
        match is_undone {
            true => marker.end(|_| true).await,
            false => self.reporter.notice(Severity::Info, marker.mark.lock().way_back()),
        }
    }
}

impl ClusterSnapshot {
    /// The nodes that were reached, and belong to no other cluster.
    fn own_nodes(&self) -> impl Iterator<Item = (&String, &Facts, &Machine)> {
        self.survey
            .own_facts()
            .filter_map(|(name, facts)| Some((name, facts, self.machines.get(name)?)))
    }

    /// The same, for checks that must not mistake an operation's own mark for an obstacle.
    pub(super) fn without_marks(&self) -> Self {
        let mut survey = Survey::clone(&self.survey);
        survey.facts.values_mut().for_each(|facts| facts.unfinished.clear());
        Self { survey: Arc::new(survey), ..self.clone() }
    }

    pub(super) async fn remove_outlived_marks(&self) {
        let open = BTreeSet::from_iter(
            self.survey.unfinished(&self.cluster).into_iter().map(Unfinished::key),
        );
        self.remove_marks(|_, mark| !open.contains(&mark.key())).await;
    }

    /// The copies of etcd that killed runs have left would take the room that the next one needs.
    pub(super) async fn remove_stray_copies(&self) {
        let mut work = Vec::new();
        for (_, facts, machine) in self.own_nodes().filter(|(_, it, _)| !it.stray_copies.is_empty())
        {
            let remove = Script::command(["rm", "-rf", "--one-file-system"]);
            work.push((machine, remove.args(&facts.stray_copies)));
        }
        run_on(work).await;
    }

    /// Of this cluster's marks that the survey found, those that `is_meant` picks by node and mark.
    pub(super) async fn remove_marks(&self, is_meant: impl Fn(&str, &Unfinished) -> bool) {
        let mut work = Vec::new();
        for (name, facts, machine) in self.own_nodes() {
            let marks = facts
                .unfinished
                .iter()
                .filter(|it| it.cluster == self.cluster.name && is_meant(name, it));
            work.extend(marks.map(|mark| (machine, unmark_script(&mark.key()))));
        }
        run_on(work).await;
    }
}
