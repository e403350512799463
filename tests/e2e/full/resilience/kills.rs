//! SIGKILL at seeded points of a build.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use kubewright_lab::{
    harness::{Background, Process, Scenario, Witness},
    paths,
};
use kubewright_model::{EventKind, PlannedChange};
use serde_json::Value;

use super::{
    Faults, LIMIT, account, finish,
    keepsake::kept_through,
    points::{self, Ambush, COMMANDS, Point},
    secrets, shape, start_apply, take_remedy,
};
use crate::{check_plan_is_empty, cluster, scenario};

/// A cluster goes on starting between two runs, so the last points of a chain can pass unused.
const SPARE: usize = 2;

fn points_in_steps(lab: &Scenario, seed: u64) -> Result<Vec<Point>> {
    let plan = lab.kubewright(&["plan", "--json", "--accept-new-host-keys"])?;
    let changes = serde_json::from_str::<Value>(&plan)?["changes"].take();
    Ok(points::in_steps(seed, &serde_json::from_value::<Vec<PlannedChange>>(changes)?))
}

/// False if the run had ended. A command that the point is inside must have outlived the kill.
fn kill(run: &mut Background, command: Option<&Process>) -> Result<bool> {
    Ok(run.kill()? && command.is_none_or(Process::is_running))
}

/// For the product it is gone. It is kept among the logs, to be searched for secrets.
fn delete_state(lab: &Scenario, kills: usize) -> Result<()> {
    eprintln!("         the state folder is deleted");
    Ok(fs::rename(paths::work().join(".kubewright"), lab.logs().join(format!("state-{kills}")))?)
}

struct Chain<'a> {
    lab: &'a Scenario,
    witness: &'a Witness,
    faults: &'a Faults,
    commands: Vec<Point>,
    steps: Vec<Point>,
    kills: usize,
    /// What the last run was killed inside.
    orphan: Option<Process>,
}

impl Chain<'_> {
    /// Follows a run to its next point and kills it there. False if it ends by itself.
    fn ambush(&mut self, run: &mut Background) -> Result<bool> {
        let mut ambush = Ambush::default();
        ambush.points.clone_from(&self.commands);
        let wanted = (POINTS + SPARE).saturating_sub(self.kills + self.commands.len());
        let reached = run.follow(LIMIT, |news| {
            for event in news {
                if let EventKind::Planned { changes, .. } = &event.kind {
                    let ahead = self.steps.iter().filter(|point| point.is_among(changes));
                    ambush.points.extend(ahead.take(wanted).cloned());
                    let orphan = self.orphan.take().filter(Process::is_running);
                    self.faults.unless(orphan.is_none(), format!("it did not wait for {orphan:?}"));
                }
            }
            ambush.look(news, self.witness)
        })?;
        let Some((point, command)) = reached else { return Ok(false) };
        if kill(run, command.as_ref())? {
            self.kills += 1;
            self.lab.stage(&format!("kill {}: {point}", self.kills));
            self.commands.retain(|other| *other != point);
            self.steps.retain(|other| *other != point);
            self.orphan = command;
            if self.kills.is_multiple_of(2) {
                delete_state(self.lab, self.kills)?;
            }
        }
        Ok(run.finish(LIMIT)?.code.is_none())
    }

    fn run_to_the_end(&mut self) -> Result<()> {
        let mut failures_in_a_row = 0;
        loop {
            let mut run = start_apply(self.lab)?;
            let was_killed = self.ambush(&mut run)?;
            let has_failed = |kind: &EventKind| matches!(kind, EventKind::StepFailed { .. });
            if was_killed && !run.events.iter().any(|event| has_failed(&event.kind)) {
                failures_in_a_row = 0;
                continue;
            }
            if run.finish(LIMIT)?.succeeded() {
                return Ok(());
            }
            failures_in_a_row += 1;
            let story = format!("apply failed after kill {}:{}", self.kills, account(&run.events));
            eprintln!("         {story}");
            match failures_in_a_row {
                1 => self.faults.note(take_remedy(self.lab, &run.events).context(story)),
                2 => self.faults.unless(false, story),
                _ => bail!(story),
            }
        }
    }
}

#[test]
#[ignore = "needs the lab"]
fn one_build_is_killed_at_every_point_in_turn() -> Result<()> {
    let seed = points::seed()?;
    scenario(shape(2, 1), |lab| {
        let (witness, faults) = (&Witness::start(&lab.nodes()), Faults::default());
        let (commands, steps) = (COMMANDS.to_vec(), points_in_steps(lab, seed)?);
        let mut chain =
            Chain { lab, witness, faults: &faults, commands, steps, kills: 0, orphan: None };
        kept_through(lab, witness, || chain.run_to_the_end())?;
        faults.unless(chain.kills >= POINTS, format!("only {} points were reached", chain.kills));
        faults.unless(chain.commands.is_empty(), format!("not reached: {:?}", chain.commands));
        faults.note(cluster::check_built(lab));
        faults.note(check_plan_is_empty(lab));
        faults.note(secrets::check(lab, witness));
        faults.verdict()
    })
}

fn kill_once(lab: &Scenario, point: &Point, loses_state: bool) -> Result<()> {
    let witness = Witness::start(&lab.nodes());
    kept_through(lab, &witness, || {
        let (mut run, mut ambush) = (start_apply(lab)?, Ambush::default());
        ambush.points.push(point.clone());
        let reached = run.follow(LIMIT, |news| ambush.look(news, &witness))?;
        let (_, command) =
            reached.with_context(|| format!("it never came:{}", account(&run.events)))?;
        ensure!(kill(&mut run, command.as_ref())?, "the kill came too late");
        lab.stage(&format!("killed {point}"));
        if loses_state {
            delete_state(lab, 1)?;
        }
        finish(lab, || start_apply(lab))
    })?;
    cluster::check_built(lab)
}

/// The state folder is deleted after every second point.
fn kill_fresh_nodes_at(number: usize) -> Result<()> {
    let (seed, mut points) = (points::seed()?, COMMANDS.to_vec());
    if number > points.len() {
        scenario(shape(2, 1), |lab| points_in_steps(lab, seed).map(|more| points.extend(more)))?;
    }
    let point = points.get(number - 1).context("the build has too few steps")?;
    eprintln!("point {number}: {point}");
    scenario(point.lab(), |lab| kill_once(lab, point, number.is_multiple_of(2)))
}

/// A scenario for each point, so that they can be shared out and resumed.
macro_rules! fresh_nodes {
    ($($name:ident $number:literal)+) => {
        const POINTS: usize = [$($number),+].len();
        $(
            #[test]
            #[ignore = "needs the lab"]
            fn $name() -> Result<()> {
                kill_fresh_nodes_at($number)
            }
        )+
    };
}

fresh_nodes! {
    point_01 1 point_02 2 point_03 3 point_04 4 point_05 5 point_06 6 point_07 7 point_08 8 point_09 9 point_10 10
    point_11 11 point_12 12 point_13 13 point_14 14 point_15 15 point_16 16 point_17 17 point_18 18 point_19 19
    point_20 20
}
