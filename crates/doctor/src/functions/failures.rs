//! One report for each component and node at which checks have failed.

use kubewright_model::{Check, Function};

use crate::{
    general::services::journal,
    network::{blame::Path, cut_off::is_cut_off},
    prelude::*,
    rerun::rerun,
};

const MOST_QUOTED: usize = 3;
/// A check sees these too, and leaves them to their own rules.
const OF_OTHER_RULES: [FindingId; 4] =
    [NODE_NOT_READY, CONTROL_PLANE_POD_DOWN, IP_FORWARD_OFF, BRIDGE_NF_CALL_OFF];

fn path(check: &Check) -> Option<Path<'_>> {
    let (from, to) = (check.peer.as_deref()?, check.node.as_deref()?);
    (check.has_passed() || check.has_failed()).then(|| Path { from, to, works: check.has_passed() })
}

fn blamed_node<'a>(cx: &RuleContext, check: &'a Check, all: &[Check]) -> Option<&'a str> {
    // It may have tried too few paths for their pattern to show whose fault it is.
    let is_alone = |node: &&str| cx.machine(node).is_some_and(|machine| is_cut_off(cx, machine));
    if let Some(source) = path(check).map(|own| own.from).filter(is_alone) {
        return Some(source);
    }
    let paths = Vec::from_iter(all.iter().filter(|it| it.name == check.name).filter_map(path));
    path(check).map(|own| own.blame(&paths)).or(check.node.as_deref())
}

/// Whether these are all the nodes on which the function was tested, and more than one.
fn is_everywhere(function: Function, nodes: &BTreeSet<&str>, all: &[Check]) -> bool {
    let tested =
        all.iter().filter(|it| it.name == function && (it.has_passed() || it.has_failed()));
    nodes.len() > 1 && tested.filter_map(|it| it.node.as_deref()).all(|node| nodes.contains(node))
}

pub fn reports(cx: &RuleContext) -> Vec<Report> {
    let all = &cx.input.checkup.checks;
    // A check that was not tested has a cause only where the admin should hear of it.
    let notable = all.iter().filter(|it| it.has_failed() || it.cause.is_some());
    let mut by_finding = BTreeMap::<_, Vec<(Option<&str>, &Check)>>::new();
    for check in notable.filter(|it| !OF_OTHER_RULES.contains(&it.finding())) {
        let key = (check.finding(), check.has_failed());
        by_finding.entry(key).or_default().push((blamed_node(cx, check, all), check));
    }
    let mut reports = Vec::new();
    for ((id, _), blamed) in by_finding {
        let nodes = BTreeSet::from_iter(blamed.iter().filter_map(|(node, _)| *node));
        let is_general = is_everywhere(blamed[0].1.name, &nodes, all);
        let mut by_node = BTreeMap::<_, Vec<&Check>>::new();
        for (node, check) in blamed {
            by_node.entry(node.filter(|_| !is_general)).or_default().push(check);
        }
        reports.extend(by_node.into_iter().map(|(node, checks)| report(cx, id, node, &checks)));
    }
    reports
}

fn report(cx: &RuleContext, id: FindingId, node: Option<&str>, checks: &[&Check]) -> Report {
    let mut whys = checks.iter().filter_map(|it| it.why.as_deref());
    let mut report = Report::of(id).error_if(checks[0].has_failed());
    report.node = node.map(str::to_owned);
    // What fails on every node is told in the cause's general words.
    if node.is_some() || checks[0].node.is_none() {
        report = report.saying(whys.next().unwrap_or_default());
    }
    report.quoting(whys.take(MOST_QUOTED)).offering(put_back(cx, id).into_iter().flatten())
}

fn put_back(cx: &RuleContext, id: FindingId) -> Option<RemedyBuilder> {
    let acting = cx.machine(&cx.live()?.answered_by).filter(|machine| machine.is_ours)?;
    let steps = [step::OWN_ADDONS, step::COREDNS];
    [KUBE_PROXY_MISSING, COREDNS_MISSING]
        .contains(&id)
        .then(|| rerun(acting.name, Risk::Safe, &steps, "Put it back as kubeadm installs it"))
}

/// What the component that has failed says itself.
pub fn last_words(cx: &RuleContext, report: &Report) -> Option<Vec<String>> {
    let check =
        cx.input.checkup.checks.iter().find(|it| it.has_failed() && it.finding() == report.id)?;
    let node = report.node.as_ref().or(check.node.as_ref()).or(check.peer.as_ref())?;
    let machine = cx.machine(node)?;
    let of_pod = |pod: &str| Some(cx.log(cx.observe(machine, Probe::PodLog { pod: pod.into() })?));
    let log = match report.id {
        RUNTIME_BROKEN | CNI_FAILING => journal(cx, machine, "containerd"),
        KUBELET_UNHEALTHY | KUBELET_CUT_OFF | KUBELET_UNREACHABLE | POD_NOT_STARTING => {
            journal(cx, machine, "kubelet")
        }
        HAPROXY_NOT_FORWARDING => journal(cx, machine, "haproxy"),
        ETCD_MEMBER_UNHEALTHY => of_pod("etcd"),
        API_SERVER_UNHEALTHY => of_pod("kube-apiserver"),
        CONTROLLER_MANAGER_NOT_WORKING => of_pod("kube-controller-manager"),
        SCHEDULER_NOT_WORKING => of_pod("kube-scheduler"),
        KUBE_PROXY_UNHEALTHY | SERVICES_BROKEN => of_pod("kube-proxy"),
        COREDNS_NOT_ANSWERING => of_pod("coredns"),
        _ => None,
    };
    let lines = log?.most_relevant();
    Some(lines[lines.len().saturating_sub(MOST_QUOTED)..].to_vec())
}
