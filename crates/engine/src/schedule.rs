//! Decides what may run next. Pure bookkeeping.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Lane, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Pending,
    Inspecting,
    /// Has something to change, and waits for room in its lane.
    Queued,
    Applying,
    Done,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    /// Found done by the plan, and nothing that it depends on has changed since.
    Skip(usize),
    Inspect(usize),
    Apply(usize),
}

#[derive(Clone)]
struct Entry {
    state: State,
    /// Its last inspection found it done, and still counts.
    fresh: bool,
    lane: Option<Lane>,
    /// It failed, and keeps its place in its lane through any retries until it succeeds.
    halted: bool,
}

pub(crate) struct Schedule {
    pub(crate) tasks: Vec<Task>,
    entries: Vec<Entry>,
}

impl Schedule {
    pub(crate) fn new(tasks: Vec<Task>) -> Self {
        let entries = vec![
            Entry { state: State::Pending, fresh: false, lane: None, halted: false };
            tasks.len()
        ];
        Self { tasks, entries }
    }

    pub(crate) fn all_done(&self) -> bool {
        self.entries.iter().all(|entry| entry.state == State::Done)
    }

    pub(crate) fn found_done_by_plan(&mut self, index: usize) {
        self.entries[index].fresh = true;
    }

    /// Starts everything that may start.
    pub(crate) fn advance(&mut self) -> Vec<Move> {
        let mut moves = Vec::new();
        let mut parked = vec![false; self.tasks.len()];
        for (index, task) in self.tasks.iter().enumerate() {
            let done = |other: &usize| self.entries[*other].state == State::Done;
            match self.entries[index].state {
                State::Failed => parked[index] = true,
                State::Pending if task.needs.iter().any(|need| parked[*need]) => {
                    parked[index] = true
                }
                State::Pending
                    if task.needs.iter().all(done)
                        && task.follows.iter().all(|t| done(t) || parked[*t]) =>
                {
                    let entry = &mut self.entries[index];
                    moves.push(if entry.fresh { Move::Skip(index) } else { Move::Inspect(index) });
                    entry.state = if entry.fresh { State::Done } else { State::Inspecting };
                    entry.fresh = true;
                }
                State::Queued => {
                    let ahead = self.lane_holders(index);
                    // One that holds the lane already goes on, or two halted tasks would wait for each other.
                    let entry = &self.entries[index];
                    let is_busy =
                        ahead.iter().any(|other| self.entries[*other].state == State::Applying);
                    if entry.halted && !is_busy
                        || entry.lane.is_none_or(|lane| ahead.len() < lane.width)
                    {
                        self.entries[index].state = State::Applying;
                        moves.push(Move::Apply(index));
                    } else {
                        parked[index] =
                            ahead.iter().all(|holder| self.entries[*holder].state == State::Failed);
                    }
                }
                _ => {}
            }
        }
        moves
    }

    fn lane_holders(&self, index: usize) -> Vec<usize> {
        let Some(lane) = self.entries[index].lane else { return Vec::new() };
        // A node's own halted task must not shut out the steps that would fix it.
        let holds = |other: &usize| {
            let (entry, same_node) =
                (&self.entries[*other], self.tasks[*other].id.node == self.tasks[index].id.node);
            entry.lane == Some(lane)
                && (entry.state == State::Applying || entry.halted && !same_node)
        };
        (0..self.entries.len()).filter(holds).collect()
    }

    pub(crate) fn queue(&mut self, index: usize, disrupts: bool) {
        let entry = &mut self.entries[index];
        entry.state = State::Queued;
        if !entry.halted {
            entry.lane = if disrupts { Some(Lane::DISRUPTION) } else { self.tasks[index].lane };
        }
    }

    pub(crate) fn succeed(&mut self, index: usize, changed: bool) {
        let entry = &mut self.entries[index];
        entry.state = if entry.fresh { State::Done } else { State::Pending };
        (entry.lane, entry.halted) = (None, false);
        if changed {
            self.reopen_dependents(index);
        }
    }

    pub(crate) fn fail(&mut self, index: usize) {
        let entry = &mut self.entries[index];
        entry.state = State::Failed;
        entry.lane = entry.lane.or(self.tasks[index].vital.then_some(Lane::DISRUPTION));
        entry.halted = entry.lane.is_some_and(|lane| lane.halts_on_failure);
    }

    /// A remedy may have undone more than the step that failed, so the node's other tasks are looked at again.
    pub(crate) fn retry(&mut self, node: Option<&str>) {
        let failed = |(task, entry): (&Task, &Entry)| {
            (entry.state == State::Failed).then(|| task.id.node.clone())
        };
        let nodes: BTreeSet<String> =
            self.tasks.iter().zip(&self.entries).filter_map(failed).collect();
        for (task, entry) in self.tasks.iter().zip(&mut self.entries) {
            if nodes.contains(&task.id.node) && node.is_none_or(|node| node == task.id.node) {
                entry.fresh = false;
                if matches!(entry.state, State::Failed | State::Done) {
                    entry.state = State::Pending;
                }
            }
        }
    }

    fn reopen_dependents(&mut self, changed: usize) {
        let mut affected = vec![false; self.tasks.len()];
        affected[changed] = true;
        for (index, task) in self.tasks.iter().enumerate().skip(changed + 1) {
            affected[index] = task.needs.iter().chain(&task.follows).any(|other| affected[*other]);
            let entry = &mut self.entries[index];
            if affected[index] {
                entry.fresh = false;
                if entry.state == State::Done {
                    entry.state = State::Pending;
                }
            }
        }
    }

    /// For each idle node, the task on another node that holds it up.
    pub(crate) fn waits(&self) -> BTreeMap<&str, usize> {
        let mut waits = BTreeMap::new();
        let mut busy = BTreeSet::new();
        for (index, (task, entry)) in self.tasks.iter().zip(&self.entries).enumerate() {
            let node = task.id.node.as_str();
            let unfinished = |other: &&usize| self.entries[**other].state != State::Done;
            let on = match entry.state {
                State::Inspecting | State::Applying | State::Failed => {
                    busy.insert(node);
                    None
                }
                _ if waits.contains_key(node) => None,
                State::Queued => self.lane_holders(index).first().copied(),
                State::Pending => task.needs.iter().chain(&task.follows).find(unfinished).copied(),
                State::Done => None,
            };
            waits.extend(on.filter(|on| self.tasks[*on].id.node != node).map(|on| (node, on)));
        }
        waits.retain(|node, _| !busy.contains(node));
        waits
    }
}
