//! A service's state, as its probe gives it.

use kubewright_model::Probe;

use crate::context::{Machine, RuleContext, value};

pub struct Unit<'a>(&'a str);

impl<'a> Unit<'a> {
    pub fn of(cx: &RuleContext<'a>, machine: &Machine, unit: &str) -> Option<Self> {
        cx.observe(machine, Probe::UnitState { unit: unit.to_owned() }).map(Self)
    }

    pub fn get(&self, property: &str) -> &'a str {
        value(self.0, property).unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.get("ActiveState"), "active" | "reloading")
    }

    /// Not running, and not on its way up or down either.
    pub fn is_down(&self) -> bool {
        self.get("ActiveState") == "inactive" || self.has_crashed()
    }

    pub fn is_masked(&self) -> bool {
        self.get("LoadState") == "masked" || self.get("UnitFileState").starts_with("masked")
    }

    /// Somebody means it to run.
    pub fn is_wanted(&self) -> bool {
        self.is_running() || self.has_crashed() || self.get("UnitFileState") == "enabled"
    }

    /// It was started and did not stay up, as opposed to having been stopped.
    pub fn has_crashed(&self) -> bool {
        self.get("ActiveState") == "failed" || self.get("SubState").starts_with("auto-restart")
    }
}
