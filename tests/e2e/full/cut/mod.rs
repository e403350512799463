//! Operations that are cut short or short of room, and control planes that are cut off.

mod partition;
mod slips;
mod upgrade;

use std::{fs, time::Duration};

use anyhow::{Context, Result, ensure};
use kubewright_lab::{
    harness::{Background, Scenario},
    paths, wait_until,
};
use kubewright_model::{Event, EventKind, StepId};
use serde_json::Value;

pub const LIMIT: Duration = Duration::from_secs(600);

/// Starts an operation, and gives it back while it is at the first event that `is_point` picks.
pub fn run_until(
    lab: &Scenario,
    args: &[&str],
    is_point: impl Fn(&Event) -> bool,
) -> Result<Background> {
    let mut run = lab.in_background(args)?;
    let reached = run.follow(LIMIT, |news| news.iter().any(&is_point).then_some(()))?;
    reached.with_context(|| format!("{args:?} ended too soon: {:?}", run.events.last()))?;
    Ok(run)
}

pub fn starts(step: StepId) -> impl Fn(&Event) -> bool {
    move |event| event.step == Some(step) && matches!(event.kind, EventKind::StepStarted { .. })
}

fn findings(lab: &Scenario) -> Result<Vec<Value>> {
    let output = lab.try_kubewright(&["doctor", "--json"])?;
    let mut report: Value =
        serde_json::from_str(&output.stdout).with_context(|| format!("{output}"))?;
    Ok(serde_json::from_value(report["findings"].take())?)
}

/// The only error with advice must be `id`, and lead.
fn check_sole_cause(findings: &[Value], id: &str) -> Result<()> {
    let advises = |it: &&Value| {
        it["severity"] == "error" && it["remedies"].as_array().is_some_and(|it| !it.is_empty())
    };
    let is_alone = findings.iter().filter(advises).map(|it| &it["id"]).eq([id]);
    ensure!(is_alone && findings[0]["id"] == id, "the findings are {:#}", Value::from(findings));
    Ok(())
}

/// What the next person sees. `status` and `doctor` name the command, and `apply` refuses.
pub fn check_is_unfinished(lab: &Scenario, command: &str) -> Result<()> {
    lab.stage(&format!("status and doctor lead with `{command}`, and apply refuses"));
    wait_until("status and doctor name it", Duration::from_secs(90), || {
        let status = lab.try_kubewright(&["status", "--accept-new-host-keys"])?;
        let leads = status
            .stdout
            .starts_with(&format!("error: operation-unfinished: `kubewright {command}"));
        ensure!(
            status.code == Some(3) && leads && status.stdout.contains("To finish it"),
            "{status}"
        );
        // Pods that were restarting at the cut take some seconds more, and are rightly reported until then.
        check_sole_cause(&findings(lab)?, "operation-unfinished")
    })?;
    crate::expect(lab, &["apply", "--yes"], 3, "[operation-unfinished]")
}

/// How many backups have `label`, once no hidden file is among them, and no node has a mark or a stray copy.
pub fn backups_once_tidy(lab: &Scenario, label: &str) -> Result<usize> {
    for node in lab.nodes() {
        let left = node.sh("find /var/lib/kubewright /var/lib/etcd -path '*/unfinished/*' -o -name '*.db' -o -name '*.part' 2>/dev/null || true")?;
        ensure!(left.is_empty(), "{node} still has {left}");
    }
    let files = fs::read_dir(paths::work().join(".kubewright/backups"))?.flatten();
    let names = Vec::from_iter(files.map(|file| file.file_name().to_string_lossy().into_owned()));
    ensure!(!names.iter().any(|name| name.starts_with('.')), "the backups are {names:?}");
    Ok(names.iter().filter(|name| name.contains(label)).count())
}
