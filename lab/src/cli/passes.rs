//! Remembers which scenarios have passed with these very binaries, so that a long run can resume.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use kubewright_lab::Run;

pub struct Passes(PathBuf);

impl Passes {
    /// `programs` are the product and the scenarios. The record is kept under `folder`.
    pub fn of(programs: &[&Path], folder: &Path) -> Result<Self> {
        let sums = Command::new("sha256sum").arg("--zero").args(programs).checked()?;
        let key: String =
            sums.split_terminator('\0').flat_map(|line| line.chars().take(16)).collect();
        let folder = folder.join("passes").join(key);
        fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    pub fn has(&self, scenario: &str) -> bool {
        self.0.join(scenario).exists()
    }

    pub fn add(&self, scenario: &str) -> Result<()> {
        Ok(fs::write(self.0.join(scenario), "")?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_counts_only_for_the_same_binaries() {
        let folder = tempfile::tempdir().unwrap();
        let [product, tests] = ["product", "tests"].map(|name| folder.path().join(name));
        let passes = |contents: [&str; 2]| {
            fs::write(&product, contents[0]).and_then(|()| fs::write(&tests, contents[1])).unwrap();
            Passes::of(&[&product, &tests], folder.path()).unwrap()
        };
        passes(["a", "b"]).add("quick").unwrap();
        assert!(passes(["a", "b"]).has("quick") && !passes(["a", "b"]).has("other"));
        assert!(!passes(["c", "b"]).has("quick") && !passes(["a", "c"]).has("quick"));
    }
}
