//! A node's present boot, and the reboot that led to it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Boot {
    /// Differs after every boot, also in a container that shares its host's boot id.
    pub id: String,
    /// Why the node needs a reboot, if it does.
    pub outdated: Option<String>,
    /// It has been told to reboot, and is on its way down.
    pub is_ending: bool,
    /// The last run that told it to reboot, and the boot that it was in then.
    pub last_reboot: Option<(String, String)>,
}

impl Boot {
    /// Whether the node has booted since this run told it to.
    pub fn follows(&self, run: &str) -> bool {
        self.last_reboot.as_ref().is_some_and(|(by, id)| by == run && *id != self.id)
    }
}
