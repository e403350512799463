//! A fresh lab for each measurement, and the folder of the results.

use std::path::PathBuf;

use anyhow::Result;

use crate::{Lab, Options, paths};

pub(super) fn fresh_lab(masters: u8, workers: u8) -> Result<Lab> {
    Lab::down()?;
    Lab::up(Options { masters, workers, ..Options::default() })
}

/// The report, and the output of every run behind it. The next benchmark replaces them.
pub(super) fn results() -> PathBuf {
    paths::cache().join("bench")
}
