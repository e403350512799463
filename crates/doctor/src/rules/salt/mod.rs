//! Any Salt minion or master that is found, whoever set it up.

mod daemon;
mod master_key;
mod minion;
mod minion_key;
mod service;

use daemon::Daemon;
use kubewright_model::{Phase, SaltDaemon};
use minion::Minion;

use crate::{Stage, causes::SALT_CRYPTO_LIBRARY_BROKEN, context::RuleContext, report::Report};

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
            reports.extend(minion_findings(cx, minion, &minions));
        }
    }
    Some(reports)
}

fn minion_findings<'a>(
    cx: &RuleContext<'a>,
    minion: &Minion<'a>,
    all: &[Minion<'a>],
) -> Vec<Report> {
    let mut reports = Vec::new();
    if !minion.routes.is_empty() {
        reports.extend(master_key::finding(cx, minion));
    }
    if minion.is_moving && !reports.is_empty() {
        return reports;
    }
    reports.extend(minion.unreachable().filter(|_| !minion.is_moving || cx.is_doctor()));
    let service = service::findings(cx, minion.daemon);
    let is_broken = service.iter().any(|report| report.cause == SALT_CRYPTO_LIBRARY_BROKEN);
    let signs_in = !minion.is_moving && !minion.routes.is_empty() && !is_broken;
    if signs_in && !reports.iter().any(Report::blocks) {
        reports.extend(minion_key::findings(cx, minion, all));
    }
    reports.extend(service);
    reports
}
