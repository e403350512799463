//! The binary that is measured, run on the jump host as an admin would run it.

use std::{
    fmt,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use kubewright_model::Event;

use super::{
    setup::results,
    timeline::{Timeline, now},
};
use crate::{Lab, files, send_signal};

const TIME_LIMIT: &str = "10m";

pub struct Product {
    pub path: PathBuf,
    version: String,
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Measured: {}, {}", self.version, self.path.display())
    }
}

impl Product {
    pub fn new(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        Ok(Self { version: run!("{path} --version")?.trim().into(), path })
    }

    /// An `apply` that must succeed. Its output is kept under `name`.
    pub fn apply(&self, lab: &Lab, name: &str) -> Result<Timeline> {
        self.apply_until(lab, name, |_| false)
    }

    /// An `apply` that must succeed and change nothing.
    pub fn rerun(&self, lab: &Lab, name: &str) -> Result<Timeline> {
        let timeline = self.apply(lab, name)?;
        let changed = timeline.changed();
        ensure!(changed.is_empty(), "the rerun had something to do: {}", changed.join(", "));
        Ok(timeline)
    }

    /// Like [`Self::apply`], but stops it at the first event that `is_enough`.
    pub fn apply_until(
        &self,
        lab: &Lab,
        name: &str,
        mut is_enough: impl FnMut(&Event) -> bool,
    ) -> Result<Timeline> {
        let (stdout, stderr) =
            (results().join(format!("{name}.jsonl")), results().join(format!("{name}.stderr")));
        let mut log = files::append(&stdout)?;
        let mut command = limited(lab);
        command.arg(&self.path).args(["apply", "--yes", "--json", "--accept-new-host-keys"]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(files::append(&stderr)?);

        let started = now();
        let mut child = command.spawn().context("cannot run kubewright")?;
        let (mut events, mut stopped) = (Vec::new(), false);
        for line in BufReader::new(child.stdout.take().context("it has no output")?).lines() {
            let line = line?;
            writeln!(log, "{line}")?;
            // A newer build may have more kinds of event.
            let Ok(event) = serde_json::from_str(&line) else { continue };
            if !stopped && is_enough(&event) {
                stopped = send_signal("TERM", child.id()).is_ok();
            }
            events.push(event);
        }
        let status = child.wait()?;
        let timeline = Timeline { started, ended: now(), events };
        ensure!(
            stopped || status.success(),
            "`kubewright apply` ended with {status}: {} (its events are in {})",
            String::from_utf8_lossy(&files::read(&stderr)?).trim(),
            stdout.display()
        );
        Ok(timeline)
    }
}

/// Runs a program on the jump host, but not for ever. A signal is passed on to it once.
pub fn limited(lab: &Lab) -> Command {
    let mut command = lab.jump("timeout");
    command.args(["--foreground", "--kill-after=30", TIME_LIMIT]);
    command
}
