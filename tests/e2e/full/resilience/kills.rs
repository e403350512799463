//! SIGKILL at seeded points of a build.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use kubewright_lab::harness::{Background, Process, Scenario, Witness};
use kubewright_lab::paths;
use kubewright_model::{EventKind, PlannedChange};
use serde_json::Value;

use super::keepsake::kept_through;
use super::points::{self, Ambush, COMMANDS, Point};
use super::{Faults, LIMIT, account, finish, secrets, shape, start_apply, take_remedy};
use crate::{check_plan_is_empty, cluster, product, scenario};

const POINTS: usize = 20;
/// A cluster goes on starting between two runs, so the last points of a chain can pass unused.
const SPARE: usize = 2;
/// Fresh nodes take over a minute for each point, so by default they get only the one inside init.
const SAMPLE: &str = "2d";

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

/// Each point's number, and whether the state folder is deleted after it.
fn chosen(list: &str) -> Result<Vec<(usize, bool)>> {
    if list == "all" {
        return Ok((1..=POINTS).map(|n| (n, n % 2 == 0)).collect());
    }
    let read = |word: &str| {
        let number = word.trim_end_matches('d').parse().ok().filter(|n| (1..=POINTS).contains(n));
        let hint = || format!("`{word}` is not a point from 1 to {POINTS}, such as 3 or 3d");
        Ok((number.with_context(hint)?, word.ends_with('d')))
    };
    list.split(',').map(read).collect()
}

#[test]
#[ignore = "needs the lab"]
fn fresh_nodes_are_killed_once_at_each_point() -> Result<()> {
    let (seed, faults) = (points::seed()?, Faults::default());
    let chosen = chosen(std::env::var("KUBEWRIGHT_KILL_POINTS").as_deref().unwrap_or(SAMPLE))?;
    let mut points = COMMANDS.to_vec();
    if chosen.iter().any(|(number, _)| *number > points.len()) {
        scenario(shape(2, 1), |lab| points_in_steps(lab, seed).map(|more| points.extend(more)))?;
    }
    for (number, loses_state) in chosen {
        let point = points.get(number - 1).context("the build has too few steps")?;
        let name = format!("kill-{number}{}", if loses_state { "d" } else { "" });
        eprintln!("{name}: {point}");
        let body = |lab: &Scenario| kill_once(lab, point, loses_state);
        faults.note(Scenario::run(&name, &product(), point.lab(), body));
    }
    faults.verdict()
}
