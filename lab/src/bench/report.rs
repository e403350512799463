//! The table of figures, and the details behind it.

use std::{fmt::Write, time::Instant};

use anyhow::{Result, ensure};

use super::{Product, setup::results};
use crate::{files, paths};

/// One thing, measured once in each round.
#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn add(&mut self, value: f64) {
        self.0.push(value);
    }

    pub fn median(&self) -> Option<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        Some((sorted.get(sorted.len() / 2)? + sorted.get((sorted.len() - 1) / 2)?) / 2.0)
    }

    pub fn over(&self, other: &Self) -> Option<f64> {
        Some(self.median()? / other.median()?)
    }

    /// `2.0 s (3.0, 1.0, 2.0)`
    pub fn shown(&self, decimals: usize, unit: &str) -> String {
        let each: Vec<_> = self.0.iter().map(|value| format!("{value:.decimals$}")).collect();
        match self.median() {
            None => "not measured".into(),
            Some(median) if each.len() == 1 => format!("{median:.decimals$} {unit}"),
            Some(median) => format!("{median:.decimals$} {unit} ({})", each.join(", ")),
        }
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<T: IntoIterator<Item = f64>>(values: T) -> Self {
        Self(values.into_iter().collect())
    }
}

#[derive(Clone, Copy)]
pub enum Required {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
}

impl Required {
    /// The requirement in words, and whether `figure` meets it.
    fn judge(self, figure: f64) -> (String, bool) {
        match self {
            Self::AtLeast(bound) => (format!("at least {bound}"), figure >= bound),
            Self::AtMost(bound) => (format!("at most {bound}"), figure <= bound),
            Self::Under(bound) => (format!("under {bound}"), figure < bound),
        }
    }
}

pub struct Report {
    started: Instant,
    setting: String,
    disks: Option<String>,
    details: String,
    table: String,
    missed: usize,
    failures: Vec<String>,
}

impl Report {
    pub fn new(product: &Product, rounds: u8) -> Result<Self> {
        files::remove(&results())?;
        Ok(Self {
            started: Instant::now(),
            setting: format!("{product}\nRounds: {rounds}\nMachine: {}", hardware()),
            disks: None,
            details: String::new(),
            table: String::new(),
            missed: 0,
            failures: Vec::new(),
        })
    }

    /// Notes a failure for the end, so that the rest is still measured.
    pub fn attempt<T>(
        &mut self,
        what: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        eprintln!("[{:4} s] {what}", self.started.elapsed().as_secs());
        let outcome = work(self);
        self.disks = self.disks.take().or_else(|| disks().ok());
        if let Err(error) = &outcome {
            eprintln!("lab: {what}: {error:#}");
            self.failures.push(format!("{what}: {error:#}"));
        }
        outcome.ok()
    }

    pub fn heading(&mut self, title: &str) {
        writeln!(self.details, "\n== {title}").ok();
    }

    pub fn detail(&mut self, name: &str, value: impl AsRef<str>) {
        writeln!(self.details, "{name:44} {}", value.as_ref()).ok();
    }

    /// A row of the table. A figure that was not measured is neither met nor missed.
    pub fn judge(&mut self, name: &str, figure: Option<f64>, required: Required, goal: &str) {
        let (wanted, is_met) = required.judge(figure.unwrap_or_default());
        let verdict = figure.map_or("not measured", |_| if is_met { "met" } else { "MISSED" });
        self.missed += usize::from(figure.is_some() && !is_met);
        let figure = figure.map_or("-".into(), |figure| format!("{figure:.2}"));
        self.table += &row([name, &figure, &wanted, goal, verdict]);
    }

    pub fn conclude(self) -> Result<()> {
        let Self { details, setting, table, missed, failures, .. } = self;
        let disks = self.disks.unwrap_or_else(|| "unknown".into());
        let head = row(["", "Figure", "Required", "Goal", ""]);
        let mut text = format!("{details}\n{setting}\nNodes' disks: {disks}\n\n{head}{table}");
        for failure in &failures {
            writeln!(text, "FAILED {failure}")?;
        }
        println!("{text}\nThis report and every run's output are in {}", results().display());
        files::write(&results().join("report.txt"), text)?;
        let failed = failures.len();
        ensure!(missed + failed == 0, "figures missed: {missed}; measurements failed: {failed}");
        Ok(())
    }
}

fn row([name, figure, required, goal, verdict]: [&str; 5]) -> String {
    format!("{name:48}{figure:>8}  {required:14}{goal:6}{verdict}").trim_end().to_owned() + "\n"
}

fn hardware() -> String {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let field = |path, name: &str| {
        let text = read(path);
        let line = text.lines().find(|line| line.starts_with(name));
        line.and_then(|line| line.split_once(':')).unwrap_or_default().1.trim().to_owned()
    };
    let memory = field("/proc/meminfo", "MemTotal").trim_end_matches(" kB").parse::<u64>();
    format!(
        "{} cores of {}, {} GiB, Linux {}",
        std::thread::available_parallelism().map_or(1, usize::from),
        field("/proc/cpuinfo", "model name"),
        memory.unwrap_or_default() >> 20,
        read("/proc/sys/kernel/osrelease").trim()
    )
}

/// The kind of file system that holds the lab which is up.
fn disks() -> Result<String> {
    let nodes = paths::nodes();
    let found = run!("findmnt --noheadings --output FSTYPE --target {nodes}")?;
    Ok(found.lines().last().unwrap_or_default().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_the_middle_and_every_sample_is_shown() {
        assert_eq!(Samples::from_iter([9.0, 1.0, 2.0]).shown(1, "s"), "2.0 s (9.0, 1.0, 2.0)");
        assert_eq!(Samples::from_iter([4.0, 1.0]).median(), Some(2.5));
        assert_eq!(Samples::default().shown(1, "s"), "not measured");
        assert_eq!(Samples::from_iter([4.0]).over(&Samples::default()), None);
    }

    #[test]
    fn a_figure_on_the_bound_is_not_under_it() {
        let met = |required: Required| required.judge(25.0).1;
        assert!(met(Required::AtLeast(25.0)) && met(Required::AtMost(25.0)));
        assert!(!met(Required::Under(25.0)));
    }
}
