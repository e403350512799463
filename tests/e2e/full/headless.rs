//! The smallest complete cluster file, applied by a script that reads the events.

use anyhow::{Context, Result, ensure};
use kubewright_lab::Options;
use serde_json::Value;

use crate::{APPLY, check_plan_is_empty, cluster, scenario};

const FIELDS: [&str; 7] = ["v", "seq", "time", "type", "node", "phase", "step"];
const PHASES: [&str; 10] = [
    "ssh-trust",
    "host",
    "repos",
    "containerd",
    "kubernetes",
    "lb",
    "init",
    "join",
    "network",
    "verify",
];

#[test]
#[ignore = "needs the lab"]
fn three_control_planes_with_json_events() -> Result<()> {
    scenario(Options::default(), |lab| {
        lab.stage("apply builds the cluster");
        let stream = lab.kubewright(&[APPLY, &["--json"]].concat())?;
        cluster::check_built(lab)?;
        lab.stage("the events keep their contract and hold no secret");
        check_events(&stream)?;
        check_plan_is_empty(lab)
    })
}

fn check_events(stream: &str) -> Result<()> {
    let mut events: Vec<Value> = Vec::new();
    for line in stream.lines() {
        let event: Value =
            serde_json::from_str(line).with_context(|| format!("not JSON: {line}"))?;
        for field in FIELDS {
            ensure!(event.get(field).is_some(), "no `{field}` in {line}");
        }
        let previous = events.last().and_then(|event| event["seq"].as_u64());
        ensure!(event["seq"].as_u64() > previous, "`seq` does not rise at {line}");
        ensure!(
            !has_bootstrap_token(line) && !line.contains("PRIVATE KEY"),
            "a secret is in {line}"
        );
        events.push(event);
    }
    for phase in PHASES {
        ensure!(events.iter().any(|event| event["phase"] == phase), "no event of phase {phase}");
    }
    let last = events.last().context("no events")?;
    ensure!(last["type"] == "operation-finished", "the stream ends with {last}");
    Ok(())
}

fn has_bootstrap_token(line: &str) -> bool {
    let words = line.split(|c: char| !(c.is_ascii_alphanumeric() || c == '.'));
    let mut halves = words.filter_map(|word| word.split_once('.'));
    halves.any(|(id, secret)| id.len() == 6 && secret.len() == 16 && !secret.contains('.'))
}
