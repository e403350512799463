//! A machine's Salt minion and master.

use kubewright_model::SaltProbe;

use crate::Script;

pub(crate) fn probe_script(probe: &SaltProbe) -> Script {
    Script::new(":").named(format!("{probe:?}"))
}
