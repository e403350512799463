//! Keeps what a scenario's terminal showed, when `cargo lab screenshots` asks for it.

use anyhow::Result;

use super::Terminal;
use super::picture::{Background, svg};
use crate::{files, paths};

/// Writes `NUMBER-NAME.svg` for a screenshot, and `NUMBER.svg` for a frame of the animation alone.
pub struct Camera {
    is_on: bool,
    taken: usize,
}

impl Camera {
    pub const SWITCH: &str = "KUBEWRIGHT_LAB_RECORD";

    /// Starts a new recording if [`Self::SWITCH`] is set, and otherwise does nothing at all.
    pub fn start() -> Result<Self> {
        let is_on = std::env::var_os(Self::SWITCH).is_some();
        if is_on {
            files::remove(&paths::frames())?;
            files::create_dir(&paths::frames())?;
        }
        Ok(Self { is_on, taken: 0 })
    }

    pub fn shoot(&mut self, name: &str, terminal: &Terminal) -> Result<()> {
        self.keep(&format!("-{name}"), terminal, Background::Dark)
    }

    pub fn shoot_on_white(&mut self, name: &str, terminal: &Terminal) -> Result<()> {
        self.keep(&format!("-{name}"), terminal, Background::Light)
    }

    pub fn film(&mut self, terminal: &Terminal) -> Result<()> {
        self.keep("", terminal, Background::Dark)
    }

    fn keep(&mut self, suffix: &str, terminal: &Terminal, background: Background) -> Result<()> {
        if !self.is_on {
            return Ok(());
        }
        self.taken += 1;
        let path = paths::frames().join(format!("{:04}{suffix}.svg", self.taken));
        files::write(&path, svg(terminal.cells(), background))
    }
}
