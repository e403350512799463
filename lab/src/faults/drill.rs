//! Plants each fault in turn, and holds the doctor to naming it first and mending it.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Cure, Fault, Place, UNPROVEN, run_on};
use crate::{Lab, Node, Output, Run, files, paths, wait_until};

const SPARE: Node = Node::Bastion;
const WITH_SPARE: &str = "with-spare.yaml";
const PAIR: &str = "two-at-once";
const TO_SHOW: Duration = Duration::from_secs(45);
const TO_RECOVER: Duration = Duration::from_secs(240);

/// For a lab whose cluster is built, with three control planes and a worker.
pub struct Drill<'a> {
    lab: &'a Lab,
    product: PathBuf,
    /// The ids of the warnings that the healthy cluster has.
    usual: Vec<String>,
}

impl<'a> Drill<'a> {
    pub fn new(lab: &'a Lab, product: impl Into<PathBuf>) -> Result<Self> {
        let mut drill = Self { lab, product: product.into(), usual: Vec::new() };
        drill.wait_until_clean()?;
        let started = Instant::now();
        drill.usual = drill.findings(&["doctor"])?.iter().map(id).collect();
        eprintln!(
            "doctor took {:.1?} on the healthy cluster, and says {:?}",
            started.elapsed(),
            drill.usual
        );
        Ok(drill)
    }

    /// Runs the named faults in that order, or all that are proven.
    pub fn run(&self, names: &[&str]) -> Result<()> {
        let named = names.iter().filter(|name| **name != PAIR).map(|name| Fault::named(name));
        let chosen: Vec<_> = match names {
            [] => Fault::all().filter(|fault| !UNPROVEN.contains(&fault.name)).collect(),
            _ => named.collect::<Result<_>>()?,
        };
        let with_pair = names.is_empty() || names.contains(&PAIR);
        if with_pair {
            self.two_at_once().context(PAIR)?;
            eprintln!("ok             {PAIR}");
        }
        let mut failed = Vec::new();
        for fault in &chosen {
            let (started, nodes) = (Instant::now(), self.nodes(fault.place)?);
            let result = self.exercise(fault, &nodes);
            let verdict = if result.is_ok() { "ok" } else { "FAILED" };
            eprintln!(
                "{verdict:7}{:4} s  {} ({:?})",
                started.elapsed().as_secs(),
                fault.name,
                fault.cure
            );
            if let Err(error) = result {
                eprintln!("{error:#}");
                failed.push(fault.name);
                self.restore(fault, &nodes).with_context(|| format!("after {}", fault.name))?;
            }
        }
        eprintln!("faults: {} passed, {} failed", chosen.len() - failed.len(), failed.len());
        ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
        Ok(())
    }

    /// Two unrelated faults are two causes, and a bare `--fix` mends both.
    fn two_at_once(&self) -> Result<()> {
        let mut planted = Vec::new();
        for name in ["containerd-not-running", "service-stopped.haproxy"] {
            let fault = Fault::named(name)?;
            let node = self.nodes(fault.place)?[0];
            fault.plant_on(node)?;
            planted.push((fault, node));
        }
        let findings = self.findings(&["doctor"])?;
        let causes: Vec<_> = findings.iter().filter(|f| f["causedBy"].is_null()).map(id).collect();
        ensure!(
            causes.iter().eq(planted.iter().map(|(fault, _)| fault.finding())),
            "the causes are {causes:?}"
        );
        self.kubewright(&["doctor", "--fix"])?;
        planted.iter().try_for_each(|(fault, node)| wait_until_working(fault, &[*node]))?;
        self.wait_until_clean()
    }

    fn exercise(&self, fault: &Fault, nodes: &[Node]) -> Result<()> {
        nodes.iter().try_for_each(|node| fault.plant_on(*node))?;
        wait_until("the fault shows", TO_SHOW, || {
            ensure!(run_on(nodes[0], fault.works).is_err(), "`{}` still succeeds", fault.works);
            Ok(())
        })?;
        let (look, file) = match fault.place {
            Place::Spare => ("preflight", WITH_SPARE),
            _ => ("doctor", "cluster.yaml"),
        };
        let look = [look, "--accept-new-host-keys", "-f", file];
        // Once only: a doctor that is right after a while has been wrong meanwhile.
        let findings = self.findings(&look)?;
        let is_first = findings.first().is_some_and(|first| id(first) == fault.finding());
        ensure!(is_first, "the findings are {:#}", Value::from(findings));

        if fault.cure == Cure::Hand {
            nodes.iter().try_for_each(|node| run_on(*node, fault.undo))?;
            wait_until_working(fault, nodes)?;
        } else {
            if fault.cure == Cure::Decision {
                let bare =
                    self.kubewright(&["doctor", "--fix", "--yes", "--accept-new-host-keys"])?;
                ensure!(run_on(nodes[0], fault.works).is_err(), "nobody was asked: {bare}");
            }
            let fixed =
                self.kubewright(&["doctor", &format!("--fix={}", fault.finding()), "-f", file])?;
            let verdict = format!("fixed {}: checked again", fault.finding());
            ensure!(fixed.stderr.contains(&verdict), "the doctor says that it failed: {fixed}");
            if fault.cure == Cure::RemedyThenApply {
                let applied = self.kubewright(&["apply", "--yes"])?;
                ensure!(applied.succeeded(), "apply failed: {applied}");
            }
            wait_until_working(fault, nodes)
                .with_context(|| format!("after the remedy: {fixed}"))?;
            nodes.iter().try_for_each(|node| run_on(*node, fault.undo))?;
        }
        wait_until("the findings are gone", TO_RECOVER, || {
            let left = self.findings(&look)?;
            ensure!(left.is_empty(), "{:#}", Value::from(left));
            Ok(())
        })
    }

    /// So that one failure does not become a failure of every fault after it.
    fn restore(&self, fault: &Fault, nodes: &[Node]) -> Result<()> {
        for node in nodes {
            // It may have been undone already.
            run_on(*node, fault.undo).ok();
        }
        if fault.cure != Cure::Hand {
            self.kubewright(&["apply", "--yes"])?;
        }
        self.wait_until_clean()
    }

    fn nodes(&self, place: Place) -> Result<Vec<Node>> {
        let mut masters = self.lab.masters();
        ensure!(masters.len() >= 3, "a drill needs three control planes");
        Ok(match place {
            Place::Worker => vec![Node::Worker(1)],
            Place::Standby => {
                let standby =
                    masters.into_iter().rfind(|node| run_on(*node, "! holds_vip").is_ok());
                vec![standby.context("every control plane holds the VIP")?]
            }
            Place::Majority => masters.split_off((masters.len() - 1) / 2),
            Place::ControlPlanes => masters,
            Place::Spare => {
                if self.lab.require(SPARE).is_err() {
                    self.lab.add(SPARE)?;
                }
                let file = std::fs::read_to_string(paths::work().join("cluster.yaml"))?;
                let entry = format!(
                    "  - {{ name: spare, address: {}, role: control-plane }}\n",
                    SPARE.address()
                );
                files::write(
                    &paths::work().join(WITH_SPARE),
                    file.replacen("\nvip:", &format!("\n{entry}vip:"), 1),
                )?;
                vec![SPARE]
            }
        })
    }

    fn wait_until_clean(&self) -> Result<()> {
        wait_until("doctor finds no error", TO_RECOVER, || {
            let output = self.kubewright(&["doctor"])?;
            ensure!(output.succeeded(), "{output}");
            Ok(())
        })
    }

    /// Errors, and the warnings that a healthy cluster does not have.
    fn findings(&self, args: &[&str]) -> Result<Vec<Value>> {
        let output = self.kubewright(&[args, &["--json"]].concat())?;
        let mut report: Value =
            serde_json::from_str(&output.stdout).with_context(|| format!("{output}"))?;
        let mut findings: Vec<Value> = serde_json::from_value(report["findings"].take())?;
        findings.retain(|f| {
            f["severity"] == "error" || (f["severity"] == "warning" && !self.usual.contains(&id(f)))
        });
        Ok(findings)
    }

    fn kubewright(&self, args: &[&str]) -> Result<Output> {
        self.lab
            .jump("timeout")
            .arg("15m")
            .arg(&self.product)
            .args(args)
            .stdin(Stdio::null())
            .captured()
    }
}

fn id(finding: &Value) -> String {
    finding["id"].as_str().unwrap_or_default().to_owned()
}

fn wait_until_working(fault: &Fault, nodes: &[Node]) -> Result<()> {
    let limit = if fault.cure == Cure::Hand { TO_RECOVER } else { TO_SHOW };
    wait_until("it works again", limit, || {
        nodes.iter().try_for_each(|node| run_on(*node, fault.works))
    })
}
