//! A running cluster is changed from its file.

mod changes;
mod rollback;
mod secrets;

use anyhow::{Result, ensure};
use kubewright_lab::{Node, harness::Scenario};

/// What a scenario adds to the lab's own cluster file.
#[derive(Default)]
struct Additions<'a> {
    kubernetes: &'a [&'a str],
    /// More keys of worker1, each after a comma.
    worker: &'a str,
    rest: &'a [&'a str],
    version: Option<&'a str>,
}

/// The file has a VIP, even with one control plane, so that another can join.
fn save(lab: &Scenario, additions: &Additions) -> Result<()> {
    let mut file = lab.cluster_file();
    file.vip = true;
    if let Some(version) = additions.version {
        file.kubernetes[0] = format!("version: \"{version}\"");
    }
    file.kubernetes.extend(additions.kubernetes.iter().map(ToString::to_string));
    file.rest.extend(additions.rest.iter().map(ToString::to_string));
    let worker = format!("{}, role: worker", Node::Worker(1).address());
    lab.write(
        "cluster.yaml",
        &file.to_string().replace(&worker, &format!("{worker}{}", additions.worker)),
    )
}

/// The flags of the program as it runs.
fn flags(node: Node, program: &str) -> Result<String> {
    node.sh(&format!("tr '\\0' '\\n' </proc/$(ps -C {program:.15} -o pid= | tr -d ' ')/cmdline"))
}

fn check_flag(node: Node, program: &str, flag: &str, is_expected: bool) -> Result<()> {
    let found = flags(node, program)?;
    ensure!(found.lines().any(|line| line == flag) == is_expected, "{flag} on {node}: {found}");
    Ok(())
}
