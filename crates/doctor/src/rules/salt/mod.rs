//! Any Salt minion or master that is found, whoever set it up.

mod daemon;
mod master_key;
mod minion;
mod minion_key;
mod service;

use kubewright_model::{Phase, SaltDaemon};

use self::{daemon::Daemon, minion::Minion};
use crate::{Stage, context::RuleContext, report::Report};

pub fn findings(cx: &RuleContext) -> Option<Vec<Report>> {
    let failed_on = match cx.input.stage {
        Stage::Doctor => None,
        Stage::Failed { task, .. } if task.phase == Phase::Salt => Some(&task.node),
        Stage::Failed { .. } | Stage::Preflight => return None,
    };
    let masters = Daemon::all(cx, SaltDaemon::Master);
    let daemons = Daemon::all(cx, SaltDaemon::Minion);
    let minions: Vec<Minion> =
        daemons.iter().filter_map(|daemon| Minion::new(cx, daemon, &masters)).collect();
    let mut reports: Vec<Report> =
        masters.iter().flat_map(|master| service::findings(cx, master)).collect();
    for minion in &minions {
        if failed_on.is_none_or(|node| node == minion.daemon.host) {
            reports.extend(minion.findings(cx, &minions));
        }
    }
    Some(reports)
}
