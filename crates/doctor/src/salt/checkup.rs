//! Any Salt minion or master that is found, whoever set it up.

use kubewright_model::SaltDaemon;

use super::{daemon::Daemon, master_key, minion::Minion, minion_key, service};
use crate::{Stage, prelude::*};

causes! {}

rules! {
    Member Cluster findings => SALT_MASTER_KEY_CHANGED SALT_MASTER_KEY_CACHE_CORRUPT SALT_MINION_KEY_PENDING SALT_MINION_KEY_REJECTED SALT_MINION_KEY_DENIED SALT_MINION_ID_SHARED SALT_CRYPTO_LIBRARY_BROKEN SALT_MASTER_UNRESOLVABLE SALT_MASTER_UNREACHABLE SALT_ORPHAN_PROCESS;
}

fn findings(cx: &RuleContext) -> Option<Vec<Report>> {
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
    let is_broken = service.iter().any(|report| report.id == SALT_CRYPTO_LIBRARY_BROKEN);
    let signs_in = !minion.is_moving && !minion.routes.is_empty() && !is_broken;
    if signs_in && !reports.iter().any(Report::blocks) {
        reports.extend(minion_key::findings(cx, minion, all));
    }
    reports.extend(service);
    reports
}
