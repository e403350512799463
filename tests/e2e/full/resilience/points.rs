//! Where a build is killed. The points come from the build's own plan and a seed, so they follow a change of its steps.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use kubewright_lab::{
    Node, Options,
    harness::{Process, Witness},
};
use kubewright_model::{Event, EventKind, Phase, PlannedChange, StepId, TaskId};
use kubewright_node::files::sha256;

use super::{FIRST, IN_APT, IN_ETCD_JOIN, IN_INIT, shape};

const SEED_VARIABLE: &str = "KUBEWRIGHT_KILL_SEED";

pub fn seed() -> Result<u64> {
    let chosen = std::env::var(SEED_VARIABLE).unwrap_or_else(|_| "1".into());
    eprintln!("{SEED_VARIABLE}={chosen}");
    chosen.parse().with_context(|| format!("{SEED_VARIABLE} must be a number"))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Point {
    /// While the node's process list shows these commands.
    Inside(&'static str, Node, &'static [&'static str]),
    /// This long after the step has started, or as it ends if that is sooner.
    Step(TaskId, Duration),
}

pub const COMMANDS: [Point; 3] = [
    Point::Inside("apt", FIRST, IN_APT),
    Point::Inside("kubeadm init", FIRST, IN_INIT),
    Point::Inside("an etcd join", Node::Master(2), IN_ETCD_JOIN),
];

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inside(name, node, _) => write!(f, "inside {name} on {node}"),
            Self::Step(task, delay) => {
                write!(f, "up to {delay:?} into {} on {}", task.step, task.node)
            }
        }
    }
}

impl Point {
    /// The smallest lab that has this point.
    pub fn lab(&self) -> Options {
        let (node, needs_a_vip) = match self {
            Self::Inside(_, node, _) => (node.to_string(), false),
            Self::Step(task, _) => (task.node.clone(), task.phase == Phase::Lb),
        };
        let masters = 1 + u8::from(needs_a_vip || node == "master2");
        shape(masters, u8::from(node == "worker1"))
    }

    pub fn is_among(&self, changes: &[PlannedChange]) -> bool {
        matches!(self, Self::Step(task, _) if changes.iter().any(|change| change.task == *task))
    }
}

/// A point in each step that has work to do, shuffled so that the phases take turns.
pub fn in_steps(seed: u64, changes: &[PlannedChange]) -> Vec<Point> {
    let draw = |task: &TaskId| sha256(format!("{seed} {} {}", task.node, task.step).as_bytes());
    let shuffled: BTreeSet<_> = changes.iter().map(|it| (draw(&it.task), &it.task)).collect();
    let (mut turns, mut points) = (BTreeMap::<Phase, u32>::new(), Vec::new());
    for (lot, task) in shuffled {
        let turn = turns.entry(task.phase).or_default();
        *turn += 1;
        // From 1 ms to 2 s: most steps are over in a tenth of a second, and a few take many.
        let delay = Duration::from_millis(1 << (lot.bytes().map(u32::from).sum::<u32>() % 12));
        points.push((*turn, Point::Step(task.clone(), delay)));
    }
    points.sort_by_key(|(turn, _)| *turn);
    points.into_iter().map(|(_, point)| point).collect()
}

/// Waits for the first of some points that one run reaches.
#[derive(Default)]
pub struct Ambush {
    pub points: Vec<Point>,
    started: BTreeMap<TaskId, Instant>,
    ended: BTreeSet<TaskId>,
    /// Until the run has logged in, a kill would interrupt nothing.
    is_at_work: bool,
}

impl Ambush {
    /// The point that has come, and the command that is running at it.
    pub fn look(&mut self, news: &[Event], witness: &Witness) -> Option<(Point, Option<Process>)> {
        for event in news {
            let (Some(node), Some(phase), Some(step)) = (&event.node, event.phase, &event.step)
            else {
                continue;
            };
            let task = TaskId::new(node, phase, *step);
            match event.kind {
                EventKind::StepStarted { .. } => drop(self.started.insert(task, Instant::now())),
                EventKind::StepDone { .. } => drop(self.ended.insert(task)),
                EventKind::Output { .. } => self.is_at_work = true,
                _ => {}
            }
        }
        self.points.iter().find_map(|point| match point {
            Point::Inside(_, node, commands) => {
                let process = witness.running(*node, commands).filter(|_| self.is_at_work)?;
                Some((point.clone(), Some(process)))
            }
            Point::Step(task, delay) => {
                let is_due = self.started.get(task).is_some_and(|time| time.elapsed() >= *delay);
                (is_due || self.ended.contains(task)).then(|| (point.clone(), None))
            }
        })
    }
}

#[test]
fn a_seed_gives_the_same_points_whatever_the_order_of_the_steps() {
    let change = |phase, step| PlannedChange {
        task: TaskId::new("master1", phase, step),
        change: kubewright_model::Change::new(""),
        certain: true,
    };
    let mut plan =
        ["a", "b", "c", "d", "d"].map(|step| change(Phase::Host, StepId::new(step))).to_vec();
    plan.push(change(Phase::Init, StepId::new("init")));
    let points = in_steps(1, &plan);
    plan.reverse();
    assert_eq!((points.len(), &points), (5, &in_steps(1, &plan)));
    assert_ne!(points, in_steps(2, &plan));
    assert!(points[..2].iter().any(|point| point.is_among(&plan[..1])), "init gets its turn");
}
