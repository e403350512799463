//! `preflight` of many hosts against few: time and memory, with few open files allowed.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use kubewright_model::Finding;
use serde::Deserialize;

use super::{
    Product,
    product::limited,
    report::{Report, Required, Samples},
    setup::{fresh_lab, results},
};
use crate::{Lab, Node, Run, cluster_file::BUNDLE, files, paths};

const FEW: u8 = 20;
const MANY: u8 = 200;
/// The hosts are 192.0.2.31 and up.
const FIRST: u8 = 31;
/// Of a route that each host has, and that only reading the host can tell of.
const PLANTED: &str = "cidr-overlap";

#[derive(Default)]
struct Probes {
    seconds: Samples,
    processor_seconds: Samples,
    megabytes: Samples,
}

pub fn measure(product: &Product, rounds: RangeInclusive<u8>, report: &mut Report) -> Result<()> {
    let lab = fresh_lab(1, 0)?;
    let (script, last) = (include_str!("../../files/hosts.sh"), FIRST + MANY - 1);
    Node::Master(1).sh(&format!("set -- {FIRST} {last}\n{script}"))?;
    // The first run reads the whole bundle, which would hide what the hosts cost.
    Probes::default().add(&lab, product, 1, 0)?;
    let (mut few, mut many) = (Probes::default(), Probes::default());
    let measured = rounds.into_iter().try_for_each(|round| {
        few.add(&lab, product, FEW, round)?;
        many.add(&lab, product, MANY, round)
    });

    report.heading("preflight, with 1024 open files allowed");
    for (count, probes) in [(FEW, &few), (MANY, &many)] {
        report.detail(&format!("{count} hosts: time"), probes.seconds.shown(2, "s"));
        let processor = probes.processor_seconds.shown(2, "s");
        report.detail(&format!("{count} hosts: processor time on the jump host"), processor);
        report.detail(&format!("{count} hosts: peak memory"), probes.megabytes.shown(0, "MB"));
    }
    let linear = Required::AtMost(f64::from(MANY / FEW));
    let name = |what: &str| format!("Probe of {MANY} hosts, {what}");
    let (time, memory) = (many.seconds.over(&few.seconds), many.megabytes.over(&few.megabytes));
    report.judge(&name(&format!("times the time of {FEW}")), time, linear, "");
    report.judge(&name(&format!("times the memory of {FEW}")), memory, linear, "");
    report.judge(&name("peak memory in MB"), many.megabytes.median(), Required::Under(150.0), "");
    measured
}

fn host_name(index: u8) -> String {
    format!("host{}", FIRST + index)
}

fn cluster_file(version: &str, count: u8) -> String {
    let node = |index: u8| {
        let role = if index == 0 { "control-plane" } else { "worker" };
        let (name, host) = (host_name(index), FIRST + index);
        format!("  - {{ name: {name}, address: 192.0.2.{host}, role: {role} }}\n")
    };
    format!(
        "apiVersion: kubewright/v1\nkind: Cluster\nname: lab\nkubernetes: {{ version: \"{version}\" }}\n\
         ssh: {{ user: root, identityFile: ~/.ssh/id_ed25519 }}\nbundle: {BUNDLE}\nnodes:\n{}",
        (0..count).map(node).collect::<String>()
    )
}

impl Probes {
    fn add(&mut self, lab: &Lab, product: &Product, count: u8, round: u8) -> Result<()> {
        let (work, name) = (paths::work(), format!("probe-{count}-{round}"));
        files::write(&work.join("cluster.yaml"), cluster_file(&lab.options.kubernetes, count))?;
        // Every run is a first contact.
        files::remove(&work.join(".kubewright/known_hosts"))?;
        let (usage, kept) = (work.join("usage"), results().join(format!("{name}.json")));
        let output = limited(lab)
            .args(["prlimit", "--nofile=1024", "/usr/bin/time", "--format=%e %U %S %M", "--output"])
            .args([&usage, &product.path])
            .args(["preflight", "--json", "--accept-new-host-keys"])
            .captured()?;
        files::write(&kept, &output.stdout)?;
        files::write(&kept.with_extension("stderr"), &output.stderr)?;
        let usage = String::from_utf8_lossy(&files::read(&usage)?).into_owned();
        let checked = check_all_read(&output.stdout, count).and_then(|()| {
            ensure!(output.succeeded(), "it ended with status {:?}", output.code);
            Ok(())
        });
        checked.with_context(|| format!("preflight of {count} hosts ({})", kept.display()))?;
        let figures: Vec<f64> = usage.split_whitespace().flat_map(str::parse).collect();
        let [seconds, user, system, kibibytes] = figures[..] else { bail!("time said: {usage}") };
        self.seconds.add(seconds);
        self.processor_seconds.add(user + system);
        self.megabytes.add(kibibytes * 1024.0 / 1e6);
        eprintln!("         {count} hosts: {seconds}s");
        Ok(())
    }
}

/// preflight only warns of a worker that it could not reach or examine, so its status proves too little.
fn check_all_read(output: &str, count: u8) -> Result<()> {
    #[derive(Deserialize)]
    struct Answer {
        findings: Vec<Finding>,
    }
    let findings =
        serde_json::from_str::<Answer>(output).context("it printed no findings")?.findings;
    let is_trouble = |it: &&Finding| {
        it.blocks() || it.id.as_str() == "not-examined" || it.id.as_str().starts_with("ssh-")
    };
    if let Some(Finding { id, summary, evidence, .. }) = findings.iter().find(is_trouble) {
        bail!("it found {id}: {summary} {evidence:?}");
    }
    let is_read = |name: &String| {
        findings.iter().any(|it| it.id.as_str() == PLANTED && it.node.as_ref() == Some(name))
    };
    let unread: Vec<_> = (0..count).map(host_name).filter(|name| !is_read(name)).collect();
    ensure!(unread.is_empty(), "it says nothing of {}", unread.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answer(found: &[(&str, &str)]) -> String {
        let finding = |(id, node): &(&str, &str)| json!({"id": id, "node": node, "severity": "warning", "summary": "", "evidence": [], "remedies": []});
        json!({"findings": Vec::from_iter(found.iter().map(finding))}).to_string()
    }

    #[test]
    fn a_host_that_was_not_read_in_full_spoils_the_measurement() {
        let (first, second) = ((PLANTED, "host31"), (PLANTED, "host32"));
        assert!(check_all_read(&answer(&[first, second]), 2).is_ok());
        assert!(check_all_read(&answer(&[first]), 2).is_err());
        assert!(check_all_read(&answer(&[first, second, ("not-examined", "host32")]), 2).is_err());
    }
}
