//! `logs`: lists past runs, and replays one.

use kubewright_model::LastRun;

use super::{files, plain::Lines, prelude::*};
use crate::store::{Store, events_of};

fn name(run: &LastRun) -> String {
    run.logs.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn show(flags: &Flags, wanted: Option<&str>) -> Ending {
    let cluster = files::load(flags)?;
    let runs = Store::open(&flags.file).map_err(refuse)?.past_runs(&cluster.name);
    let Some(wanted) = wanted else {
        list(flags, &runs);
        return Ok(Outcome::Succeeded);
    };
    let run = runs.iter().rfind(|run| wanted == "last" || name(run) == wanted);
    let run = run
        .ok_or_else(|| refuse(format!("there is no run {wanted}; `kubewright logs` lists them")))?;
    replay(flags, &run.logs)
}

fn list(flags: &Flags, runs: &[LastRun]) {
    if flags.json {
        return data(&json!({ "runs": runs }).to_string());
    }
    if runs.is_empty() {
        message("No run that changes nodes has been recorded here.");
    }
    for run in runs {
        let outcome = json!(run.outcome);
        data(&format!("{:28} {}", name(run), outcome.as_str().unwrap_or("unfinished")));
    }
}

fn replay(flags: &Flags, run: &Path) -> Ending {
    let mut lines = Lines::new(&flags.file);
    let events = events_of(run)
        .map_err(|error| refuse(format!("cannot read {}: {error}", run.display())))?;
    for event in events {
        match flags.json {
            true => data(&json!(event).to_string()),
            false => lines.of(&event).iter().for_each(|line| data(line)),
        }
    }
    Ok(Outcome::Succeeded)
}
