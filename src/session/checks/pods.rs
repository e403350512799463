//! The whole way of a workload, with short-lived pods of the pause image: made, scheduled, started, and reached.

use std::{net::Ipv4Addr, sync::OnceLock, time::Duration};

use futures::future::join_all;
use kubewright_model::{Check, CheckResult, Function, ids::finding::*};
use kubewright_node::{
    checks::{ECHO_PORT, PodNetwork},
    net::Reach,
};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    admission::{WEBHOOK_SECONDS, not_admitted},
    control_plane::{CONTROLLERS, SCHEDULER, leader},
    dns::question,
    policies::Policies,
    site::{Member, SYSTEM, Site, has_endpoints, items, text},
    test_objects::{JOBS, Leftovers, TestObjects},
    verdict::{Miss, Verdict, check, failed, from_peer, skipped, untested, within},
};

/// These limits are for a busy cluster. A healthy one takes a second or two.
const TO_START: u64 = 30;
const TO_ACT: u64 = 25;
const TO_ROUTE: u64 = 15;
/// On top of that. When the VIP moves, kube-proxy's watch is dead until its next ping, within 30 s.
const TO_WATCH_AGAIN: u64 = 25;
/// Each pod calls this many others, which keeps a large cluster's checks linear.
const PEERS: usize = 3;
/// A lower `maxPods` leaves next to nothing beside the system's own, so it is a mistake and not a full node.
const FEWEST_PODS: u32 = 10;

/// A test pod that runs.
struct Started<'a> {
    member: &'a Member<'a>,
    name: String,
    address: Ipv4Addr,
    network: PodNetwork,
}

/// Why no pod should be started. It would tell nothing new, and might not be removed.
/// The scheduled one may land on any node, where the bridge plugin would mend forwarding unasked.
fn obstacle(site: &Site, quick: &[Check]) -> Option<&'static str> {
    use Function::*;
    let (survey, needed) = (
        &site.snapshot.survey,
        [Etcd, Api, Balancer, Write, Admission, Controllers, Scheduler, Forwarding],
    );
    if survey.is_locked() || !survey.unfinished(site.cluster).is_empty() {
        Some("No pod is started during another operation.")
    } else if survey.membership.in_doubt().is_some() {
        Some("No pod is started while the file lists a machine of another cluster.")
    } else {
        let is_ill = |it: &Check| it.has_failed() && !site.cluster.ignores(it.finding());
        let is_ill = quick.iter().any(|it| is_ill(it) && needed.contains(&it.name));
        is_ill.then_some("No pod is started until the control plane and `forwarding` have passed.")
    }
}

/// The image for a node's test pod, if it should have one.
fn image_for<'a>(member: &'a Member, quick: &[Check]) -> Verdict<&'a str> {
    use Function::*;
    member.require_ready()?;
    let mut own = quick.iter().filter(|it| it.node.as_deref() == Some(member.name));
    if own.any(|it| it.has_failed() && [Machine, Runtime, Kubelet, Endpoint].contains(&it.name)) {
        return Err(untested!("No pod is started on a node that has failed its own checks."));
    }
    member
        .vitals()?
        .pause_image
        .as_deref()
        .ok_or_else(|| untested!("The node's pause image is not known."))
}

pub(super) async fn all(site: &Site<'_>, quick: &[Check], leftovers: &Leftovers) -> Vec<Check> {
    if let Some(why) = obstacle(site, quick) {
        return vec![skipped(Function::PodStart, None, why)];
    }
    let (mut checks, mut hosts) = (Vec::new(), Vec::new());
    for member in &site.members {
        match image_for(member, quick) {
            Ok(image) => hosts.push((member, image)),
            Err(miss) => checks.push(miss.into_check(Function::PodStart, Some(member.name))),
        }
    }
    let Some(&(_, image)) = hosts.first() else { return checks };
    let begun = async {
        let api = site.api()?.clone().waiting(WEBHOOK_SECONDS);
        TestObjects::begin(api, image, leftovers).await.map_err(|error| not_admitted(&error))
    };
    match begun.await {
        Err(miss) => checks.push(miss.into_check(Function::PodStart, None)),
        Ok(objects) => {
            let (_, workload, traffic) = tokio::join!(
                objects.sweep(),
                workload(&objects, image),
                start_and_call(site, &objects, &hosts, quick)
            );
            checks.extend(workload.into_iter().chain(traffic));
        }
    }
    // A lease may be held in the name of a node that does not exist.
    for check in &mut checks {
        check.node.take_if(|name| site.cluster.node(name).is_none());
    }
    fail_if_no_node_takes_pods(&mut checks, quick);
    checks
}

/// Where something is broken, that has tainted the nodes, and is the cause.
fn fail_if_no_node_takes_pods(checks: &mut [Check], quick: &[Check]) {
    if !quick.iter().chain(&*checks).any(Check::has_failed) {
        let unplaced = checks.iter_mut().filter(|it| it.name == Function::Scheduler);
        unplaced
            .filter(|it| it.cause == Some(NO_ROOM_FOR_PODS))
            .for_each(|it| it.result = CheckResult::Failed);
    }
}

/// A failure of a leader is its node's.
async fn of_leader(objects: &TestObjects, program: &str, check: Check) -> Check {
    if !check.has_failed() {
        return check;
    }
    let holder = leader(&objects.api, program).await.ok().map(|(node, _)| node);
    Check { node: holder.filter(|node| !node.is_empty()), ..check }
}

async fn workload(objects: &TestObjects, image: &str) -> Vec<Check> {
    if let Err(error) = objects.create_deployment(image).await {
        return vec![not_admitted(&error).into_check(Function::Controllers, None)];
    }
    let made = within(TO_ACT, Function::Controllers, None, || makes_pods(objects)).await;
    if !made.has_passed() {
        return vec![of_leader(objects, CONTROLLERS, made).await];
    }
    let scheduled = within(TO_ACT, Function::Scheduler, None, || schedules(objects)).await;
    vec![made, of_leader(objects, SCHEDULER, scheduled).await]
}

async fn makes_pods(objects: &TestObjects) -> Verdict {
    let path = format!("{JOBS}/{}", objects.name);
    let (pod, job) = tokio::try_join!(objects.workload_pod(), objects.api.get(&path))?;
    if pod.is_none() {
        return Err(failed!(
            "kube-controller-manager made no pod for a new Deployment in {TO_ACT} s."
        ));
    }
    match job.unwrap_or_default()["status"]["startTime"].is_null() {
        true => Err(failed!("kube-controller-manager did not start a new Job in {TO_ACT} s.")),
        false => Ok(()),
    }
}

async fn schedules(objects: &TestObjects) -> Verdict {
    let pod = objects.workload_pod().await?.unwrap_or_default();
    let mut conditions = items(&pod["status"]["conditions"]).iter();
    match conditions.find(|it| it["type"] == "PodScheduled") {
        _ if pod["spec"]["nodeName"].is_string() => Ok(()),
        Some(it) if it["reason"] == "Unschedulable" => {
            Err(untested!("No node takes an ordinary pod: {}", text(&it["message"]))
                .caused_by(NO_ROOM_FOR_PODS))
        }
        Some(it) => Err(failed!("kube-scheduler cannot place a new pod: {}", text(&it["message"]))),
        None => Err(failed!("kube-scheduler did not look at a new pod in {TO_ACT} s.")),
    }
}

async fn start_and_call<'a>(
    site: &Site<'a>,
    objects: &TestObjects,
    hosts: &[(&'a Member<'a>, &str)],
    quick: &[Check],
) -> Vec<Check> {
    let mut starts = Vec::new();
    for (index, (member, image)) in hosts.iter().enumerate() {
        starts.push(start_pair(objects, member, image, format!("{}-{index}", objects.name)));
    }
    let (service, started) = tokio::join!(objects.create_service(ECHO_PORT), join_all(starts));
    let (mut started, pairs): (Vec<_>, Vec<_>) = started.into_iter().unzip();
    let pods = Vec::from_iter(pairs.iter().filter_map(|pair| pair.first()));
    let service = service.map_err(Miss::from).and_then(|it| {
        text(&it["spec"]["clusterIP"])
            .parse()
            .map_err(|_| untested!("The test Service has no IPv4 address."))
    });
    let (mut calls, mut uses) = (Vec::new(), Vec::new());
    for pair in &pairs {
        match &pair[..] {
            [pod, neighbour] => calls.push(call(pod, neighbour)),
            [pod] => {
                let why = "A second pod did not start on the node.";
                started.push(skipped(Function::PodNetwork, Some(pod.member.name), why));
            }
            _ => {}
        }
    }
    for (index, pod) in pods.iter().enumerate() {
        for step in 1..pods.len().min(PEERS + 1) {
            calls.push(call(pod, pods[(index + step) % pods.len()]));
        }
        uses.push(use_cluster(site, objects, pod, &service, quick));
    }
    let (calls, uses) = tokio::join!(join_all(calls), join_all(uses));
    let mut traffic = [calls, uses.concat()].concat();
    if traffic.iter().any(|it| it.name == Function::Services && it.has_failed()) {
        let listed = check(Function::Controllers, None, || lists_endpoints(objects)).await;
        traffic.push(of_leader(objects, CONTROLLERS, listed).await);
    }
    if traffic.iter().any(Check::has_failed) {
        Policies::of(site).await.excuse(&mut traffic);
    }
    [started, traffic].concat()
}

async fn lists_endpoints(objects: &TestObjects) -> Verdict {
    match has_endpoints(&objects.api, "kube-system", &objects.name).await? {
        true => Ok(()),
        false => Err(failed!("kube-controller-manager gave a new Service no endpoints.")),
    }
}

/// Two pods, since traffic within a node takes another way than traffic between nodes. Room for one is enough to pass.
async fn start_pair<'a>(
    objects: &TestObjects,
    member: &'a Member<'a>,
    image: &str,
    name: String,
) -> (Check, Vec<Started<'a>>) {
    let ((first, pod), (second, neighbour)) = tokio::join!(
        start(objects, member, image, format!("{name}a")),
        start(objects, member, image, format!("{name}b"))
    );
    let tells_more = !first.has_failed() && second.result != CheckResult::NotTested;
    (if tells_more { second } else { first }, pod.into_iter().chain(neighbour).collect())
}

async fn start<'a>(
    objects: &TestObjects,
    member: &'a Member<'a>,
    image: &str,
    name: String,
) -> (Check, Option<Started<'a>>) {
    let (node, since, found) = (member.name, Instant::now(), OnceLock::new());
    if let Err(error) = objects.create_pod(&name, node, image).await {
        return (not_admitted(&error).into_check(Function::PodStart, Some(node)), None);
    }
    let test = || async {
        let address = runs(objects, node, &name, since).await?;
        let network = member.machine.lend_echo(address).await?;
        found.get_or_init(|| (address, network));
        Ok(())
    };
    let check = within(TO_START, Function::PodStart, Some(node), test).await;
    (check, found.into_inner().map(|(address, network)| Started { member, name, address, network }))
}

async fn runs(objects: &TestObjects, node: &str, name: &str, since: Instant) -> Verdict<Ipv4Addr> {
    let pod = objects.api.get(&format!("{SYSTEM}/pods/{name}")).await?.unwrap_or_default();
    let status = &pod["status"];
    if status["phase"] == "Running"
        && let Ok(address) = text(&status["podIP"]).parse()
    {
        return Ok(address);
    }
    if let Some(miss) = has_ended(node, status) {
        return Err(miss);
    }
    // Only an event says why there is no sandbox. A healthy node is spared the question.
    let events = match since.elapsed() < Duration::from_secs(3) {
        true => Vec::new(),
        false => {
            let selector = format!("involvedObject.name%3D{name},type%3DWarning");
            objects.api.list::<Value>(&format!("{SYSTEM}/events?fieldSelector={selector}")).await?
        }
    };
    let of_sandbox = events.iter().find(|it| it["reason"] == "FailedCreatePodSandBox");
    Err(match (of_sandbox.map(|it| text(&it["message"])), events.last()) {
        (Some(why), _) if why.contains("failed to setup network") => {
            failed!("The CNI plugin on {node} gives a new pod no network: {why}")
                .caused_by(CNI_FAILING)
        }
        (Some(why), _) => failed!("containerd on {node} cannot make a pod's sandbox: {why}")
            .caused_by(RUNTIME_BROKEN),
        (None, Some(event)) => {
            failed!(
                "The kubelet on {node} did not start a pod in {TO_START} s: {}",
                text(&event["message"])
            )
        }
        (None, None) if status["startTime"].is_null() => {
            failed!("The kubelet on {node} did not take up a new pod in {TO_START} s.")
        }
        (None, None) => failed!(
            "The kubelet on {node} took up a new pod, and did not start it in {TO_START} s."
        ),
    })
}

/// What waiting will not change.
fn has_ended(node: &str, status: &Value) -> Option<Miss> {
    let state = &status["containerStatuses"][0]["state"];
    let state = [&state["terminated"], &state["waiting"], status]
        .into_iter()
        .find(|it| it["reason"].is_string())?;
    let (reason, why) = (text(&state["reason"]), text(&state["message"]));
    let rejection = text(&status["reason"]);
    let capacity = text(&status["message"]).rsplit_once("capacity: ").map(|(_, count)| count);
    let is_crippled = rejection == "OutOfpods"
        && capacity.and_then(|it| it.parse::<u32>().ok()).is_some_and(|it| it < FEWEST_PODS);
    Some(if rejection.starts_with("OutOf") && !is_crippled {
        untested!("{node} is full: {}", text(&status["message"])).caused_by(NO_ROOM_FOR_PODS)
    } else if !rejection.is_empty() {
        failed!("The kubelet on {node} rejects a new pod: {}", text(&status["message"]))
            .caused_by(POD_NOT_STARTING)
    } else if reason.contains("Image") {
        // The sandbox runs the same image, so this is a rule that images must be pulled.
        untested!("The test pod on {node} may not use the pause image that is there: {why}")
    } else if reason.contains("Err") || status["phase"] == "Failed" {
        failed!("containerd on {node} cannot start a container: {reason} {why}")
            .caused_by(RUNTIME_BROKEN)
    } else {
        return None;
    })
}

async fn call(from: &Started<'_>, to: &Started<'_>) -> Check {
    let (source, node) = (from.member.name, to.member.name);
    let test = || async move {
        match from.network.echo(to.address, 2).await? {
            None => Ok(()),
            Some(reach) if source == node && reach != Reach::Open => {
                Err(failed!("Two pods on {node} do not reach each other: {reach}"))
            }
            Some(Reach::Open) => Err(failed!(
                "A pod on {source} connects to a pod on {node}, and packets of full size are lost."
            )),
            Some(reach) => {
                Err(failed!("A pod on {source} does not reach a pod on {node}: {reach}"))
            }
        }
    };
    // Calico and Cilium learn of a new pod a moment after it has started.
    from_peer(source, within(5, Function::PodNetwork, Some(node), test).await)
}

/// What any application does first.
async fn use_cluster(
    site: &Site<'_>,
    objects: &TestObjects,
    pod: &Started<'_>,
    service: &Verdict<Ipv4Addr>,
    quick: &[Check],
) -> Vec<Check> {
    let (node, api) = (pod.member.name, site.network.api_address());
    let reads_logs = !has_failed(quick, Function::Logs);
    let services = reach_services(pod, service, api, quick);
    let dns = || async move {
        let (server, name) = question(site, pod.member)?;
        let is_right = pod.network.resolve(server, &name).await? == Some(api);
        is_right.then_some(()).ok_or_else(|| {
            failed!("DNS at {server} does not give a pod on {node} the address of {name}.")
        })
    };
    let logs = || async move {
        let read =
            objects.api.touch(&format!("{SYSTEM}/pods/{}/log?limitBytes=100", pod.name)).await;
        read.map_err(|error| failed!("The kubelet on {node} does not give a pod's log: {error}"))
    };
    let logs = async move {
        if reads_logs { Some(check(Function::Logs, Some(node), logs).await) } else { None }
    };
    let (services, dns, logs) =
        tokio::join!(services, within(3, Function::Dns, Some(node), dns), logs);
    [services, dns].into_iter().chain(logs).collect()
}

/// A new Service, and `kubernetes` at `api`.
async fn reach_services(
    pod: &Started<'_>,
    service: &Verdict<Ipv4Addr>,
    api: Ipv4Addr,
    quick: &[Check],
) -> Check {
    let node = pod.member.name;
    let test = || async move {
        let address = service.clone()?;
        let (own, usual) =
            tokio::try_join!(pod.network.echo(address, 1), pod.network.reach(api, 443))?;
        match (own, usual) {
            (None | Some(Reach::Open), Reach::Open) => Ok(()),
            (Some(reach), Reach::Open) => Err(failed!(
                "kube-proxy on {node} does not take a pod to a new Service, though old ones work: {reach}"
            )),
            (_, reach) => Err(failed!(
                "kube-proxy's rules do not take a pod on {node} to the Service `kubernetes` at {api}: {reach}"
            )),
        }
    };
    // What has failed already is neither waited for nor blamed a second time.
    if has_failed(quick, Function::KubeProxy) || has_failed(quick, Function::Services) {
        return check(Function::Services, Some(node), test).await;
    }
    let first = within(TO_ROUTE, Function::Services, Some(node), &test).await;
    let is_cut_off = quick.iter().any(|it| {
        it.name == Function::Endpoint
            && it.has_failed()
            && it.node.as_deref().is_none_or(|failed| failed == node)
    });
    let old_ones_work = async { matches!(pod.network.reach(api, 443).await, Ok(Reach::Open)) };
    if !first.has_failed() || is_cut_off || !old_ones_work.await {
        return first;
    }
    let second = within(TO_WATCH_AGAIN, Function::Services, Some(node), &test).await;
    Check { milliseconds: first.milliseconds + second.milliseconds, ..second }
}

fn has_failed(checks: &[Check], function: Function) -> bool {
    checks.iter().any(|it| it.name == function && it.has_failed())
}
