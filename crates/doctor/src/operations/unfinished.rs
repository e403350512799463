//! An operation that was cut short, and what it explains.

use kubewright_model::{Goal, Survey, Unfinished};

use crate::prelude::*;

causes! {
    OPERATION_UNFINISHED {
        meaning: "An upgrade, restore, reset, removal, reboot or renewal was begun, and has not ended.",
        check: "The nodes have its mark in /var/lib/kubewright/unfinished.",
        fix(Safe): "Run the same command again, from any jump host. The finding also names the way back.",
    }
    COMPONENT_VERSIONS_DIFFER {
        meaning: "The control planes and kube-proxy do not all run one version, as after half an upgrade.",
        check: "Compare the images in `kubectl -n kube-system get pods -o yaml`.",
        fix(Disruptive): "Set `kubernetes.version` to the newest of them, and run `kubewright upgrade`.",
    }
}

rules! {
    Review Cluster unfinished => OPERATION_UNFINISHED;
    Review Cluster versions   => COMPONENT_VERSIONS_DIFFER;
}

const OF_AN_UPGRADE: &[FindingId] =
    &[COMPONENT_VERSIONS_DIFFER, CLUSTER_VERSION_DIFFERS, KUBELET_VERSION_SKEW];

/// One sentence on how it stands, and one on how to finish it.
pub fn describe(
    mark: &Unfinished,
    cluster: &Cluster,
    survey: &Survey,
    is_running: bool,
) -> [String; 2] {
    let (command, filed) = (format!("`kubewright {}`", mark.command), cluster.kubernetes.version);
    let finish = match &mark.goal {
        _ if is_running => {
            return [
                format!("{command} has not finished, and a run is at work now."),
                "Wait for that run.".into(),
            ];
        }
        // A stop on the way to the file's version is finished first.
        Goal::Upgrade { to, .. } if *to != filed && to.minor >= filed.minor => {
            format!("To finish it, set `kubernetes.version` to {to} and run {command}.")
        }
        Goal::Leave { .. } if survey.has_reached(mark, cluster) => {
            "To finish it, run `kubewright apply`.".to_owned()
        }
        // One of them has been removed for good since.
        Goal::Leave { nodes, for_good: false }
            if nodes.iter().any(|it| cluster.node(it).is_none()) =>
        {
            let rest = nodes.iter().filter(|it| cluster.node(it).is_some()).map(String::as_str);
            format!("To finish it, run `kubewright reset {}`.", Vec::from_iter(rest).join(" "))
        }
        _ => format!("To finish it, run {command}."),
    };
    [format!("{command} did not finish."), finish]
}

fn unfinished(cx: &RuleContext) -> Option<Vec<Report>> {
    let (cluster, survey) = (cx.cluster()?, cx.input.survey);
    // In preflight, the lock is usually our own.
    let is_running = cx.is_doctor() && survey.is_locked();
    let report = |mark: &Unfinished| {
        let [summary, finish] = describe(mark, cluster, survey, is_running);
        let report = Report::of(OPERATION_UNFINISHED).quoting([mark.history()]).guarding_data();
        if cx.is_preflight() && survey.has_reached(mark, cluster) {
            return report
                .saying(summary)
                .advising("`apply` does what is left.")
                .severity(Severity::Info);
        }
        if is_running {
            return report.saying(summary).advising(finish);
        }
        let report = report.saying(format!("{summary} {finish}")).advising(mark.way_back());
        report.offering(give_up(cx, mark).into_iter().filter(|_| mark.can_be_given_up()))
    };
    Some(survey.unfinished(cluster).into_iter().map(report).collect())
}

fn give_up(cx: &RuleContext, mark: &Unfinished) -> RemedyBuilder {
    let summary = format!("Give `{}` up, and leave the cluster in service", mark.command);
    let mut remedy = remedy("give-up", Risk::Disruptive, summary);
    if let Some(live) = cx.live() {
        for node in live.nodes.iter().filter(|node| node.is_drained()) {
            remedy = remedy.doing(&live.answered_by, Action::Uncordon { name: node.name.clone() });
        }
    }
    let marked = cx.machines.iter().filter(|machine| !machine.facts.unfinished.is_empty());
    marked.fold(remedy, |all, it| all.doing(it.name, Action::ForgetOperation { key: mark.key() }))
}

fn versions(cx: &RuleContext) -> Option<Vec<Report>> {
    let (cluster, live) = (cx.cluster()?, cx.live()?);
    let report = Report::of(COMPONENT_VERSIONS_DIFFER).quoting(live.differing_versions(cluster));
    live.is_half_upgraded(cluster).then(|| vec![report])
}

/// Whether an unfinished operation explains this. `is_structural` if it is about the cluster's parts, not the machine.
pub fn explains(cx: &RuleContext, report: &Report, is_structural: bool) -> bool {
    let explains = |mark: &Unfinished| match mark.goal {
        Goal::Upgrade { .. } => OF_AN_UPGRADE.contains(&report.id),
        Goal::Leave { .. } if [ETCD_STALE_MEMBER, POD_ROUTE_MISSING].contains(&report.id) => true,
        _ => is_structural && mark.disturbs(report.node.as_deref()),
    };
    cx.cluster()
        .is_some_and(|cluster| cx.input.survey.unfinished(cluster).into_iter().any(explains))
}
