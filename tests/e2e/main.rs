//! The real binary on real nodes. `cargo lab test` runs `quick`; `--full` adds `full`.
//!
//! A scenario judges the product by what it finds on the nodes, never by what the product says.

mod cluster;
mod faults;
mod firewall;
mod full;
mod kubectl;
mod pods;
mod quick;
mod vip;
mod wizard;

use anyhow::{Result, ensure};
use kubewright_lab::{
    Login, Options, Os,
    harness::{Difference, Scenario, Snapshot},
};
use serde_json::Value;

const APPLY: &[&str] = &["apply", "--yes", "--accept-new-host-keys"];

/// The debug build, unless `KUBEWRIGHT_LAB_PRODUCT` names another, such as a release.
fn product() -> String {
    std::env::var("KUBEWRIGHT_LAB_PRODUCT").unwrap_or(env!("CARGO_BIN_EXE_kubewright").into())
}

/// Set up as Ubuntu's are, with the newest Kubernetes that the lab has.
fn servers() -> Options {
    let kubernetes = "1.34.3".into();
    Options { login: Login::Password, os: Os::Server, kubernetes, ..Options::default() }
}

/// Runs `body` in a lab of its own, named after the calling test.
fn scenario(options: Options, body: impl FnOnce(&Scenario) -> Result<()>) -> Result<()> {
    let name = std::thread::current().name().unwrap_or("scenario").replace("::", "-");
    Scenario::run(&name, &product(), options, body)
}

fn build(lab: &Scenario) -> Result<()> {
    lab.stage("apply builds the cluster");
    lab.kubewright(APPLY)?;
    cluster::check_built(lab)
}

/// For a scenario that is about what comes after the build.
fn on_built_cluster(options: Options, body: impl FnOnce(&Scenario) -> Result<()>) -> Result<()> {
    scenario(options, |lab| {
        lab.build_once(|| build(lab))?;
        cluster::wait_until_healthy(lab)?;
        body(lab)
    })
}

/// Runs the product, which must end with `code` and say `words`.
fn expect(lab: &Scenario, args: &[&str], code: i32, words: &str) -> Result<()> {
    let output = lab.try_kubewright(args)?;
    let is_said = output.stdout.contains(words) || output.stderr.contains(words);
    ensure!(output.code == Some(code) && is_said, "expected {code} and {words:?}, got {output}");
    Ok(())
}

/// Fails if anything changed since `before` that `is_expected` does not cover.
fn check_untouched(before: &Snapshot, is_expected: impl Fn(&Difference) -> bool) -> Result<()> {
    let changes = before.changes()?;
    let unexpected: Vec<_> =
        changes.iter().filter(|change| !is_expected(change)).map(ToString::to_string).collect();
    ensure!(unexpected.is_empty(), "these should have been left alone:\n{}", unexpected.join("\n"));
    Ok(())
}

fn planned_changes(lab: &Scenario) -> Result<Vec<Value>> {
    let mut plan: Value = serde_json::from_str(&lab.kubewright(&["plan", "--json"])?)?;
    Ok(serde_json::from_value(plan["changes"].take())?)
}

fn check_plan_is_empty(lab: &Scenario) -> Result<()> {
    lab.stage("the plan is empty");
    let changes = planned_changes(lab)?;
    ensure!(changes.is_empty(), "the plan has changes: {:#}", Value::from(changes));
    Ok(())
}
