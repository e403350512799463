//! systemd units.

use kubewright_model::Failure;

use crate::{Machine, OnLine, Script};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    pub enabled: bool,
    pub active: bool,
    /// It has loaded its files as they are now.
    pub current: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    Restart,
    /// Keeps the daemon's connections. Starts it if it is stopped.
    Reload,
}

fn unit_script(verb: &str, unit: &str, files: &[&str]) -> Script {
    Script::new(include_str!("../scripts/unit.sh")).arg(verb).arg(unit).args(files)
}

impl Machine {
    /// `files` are those that the unit reads when it starts.
    pub async fn unit(&self, unit: &str, files: &[&str]) -> Result<Unit, Failure> {
        let reply = self.read(unit_script("show", unit, files)).await?;
        let has = |word: &str| reply.lines().any(|line| line == word);
        Ok(Unit {
            enabled: has("UnitFileState=enabled"),
            active: has("ActiveState=active") || has("ActiveState=reloading"),
            current: has("current"),
        })
    }

    pub async fn enable_unit(&self, unit: &str, on_line: OnLine<'_>) -> Result<(), Failure> {
        self.run(Script::command(["systemctl", "enable", "--quiet", unit]), on_line).await
    }

    pub async fn refresh_unit(
        &self,
        unit: &str,
        how: Refresh,
        files: &[&str],
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        let verb = match how {
            Refresh::Restart => "restart",
            Refresh::Reload => "reload-or-restart",
        };
        self.run(unit_script(verb, unit, files).named(format!("systemctl {verb} {unit}")), on_line)
            .await
    }
}
