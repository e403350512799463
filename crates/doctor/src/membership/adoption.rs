//! Nodes that something else has built on: whether they may be taken over, and what is then kept.

use kubewright_model::{Cni, EtcdMember};

use super::{
    in_use::containerd_losses,
    leftovers::{reason_not_to_reset, running_kubeadm, traces},
};
use crate::prelude::*;

causes! {
    PLAYBOOK_BUILD {
        meaning: "The Ansible playbook has begun to build on the node, and stopped before kubeadm ran there.",
        check: "/etc/hosts has a block marked ANSIBLE K8S CLUSTER HOSTS.",
        fix(Disruptive): "Run `kubewright apply --adopt` to finish the build.",
    }
    BUILT_ELSEWHERE {
        meaning: "Something other than kubewright built this cluster. Taking it over keeps its settings.",
        check: "Its nodes have no record in /var/lib/kubewright.",
        fix(Disruptive): "`kubewright plan` shows what `kubewright apply --adopt` would change.",
    }
    CANNOT_ADOPT {
        meaning: "Taking the node over would rename it, split the VIP, replace its programs or put its cluster's data at risk.",
        check: "The evidence gives each reason.",
        fix(Safe): "Deal with each reason, and run `kubewright apply --adopt` again.",
    }
    ADOPTION_DROPS_SETTINGS {
        meaning: "The node's containerd, haproxy or keepalived has settings that kubewright's configuration would not have.",
        check: "`kubewright plan` shows the difference.",
        fix(Disruptive): "Put registries under `registries` and containerd's other settings in `containerd.config`, and use `endpoint` instead of `vip` to keep balancers of your own. If the settings can go, add this finding's id to `ignore`.",
    }
}

rules! {}

const ADVICE: &str = "`kubewright plan` shows what taking it over would change, and `kubewright apply --adopt` does it. If it is the wrong machine, correct its address.";

/// For a machine with no record.
pub fn unclaimed(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    let (name, kube, cluster) = (machine.name, &machine.facts.kube, cx.cluster()?);
    if !machine.facts.is_foreign() || machine.mismatch.is_some() {
        return None;
    }
    let been_part = format!("{name} has been part of a cluster that kubewright did not build.");
    let refusal =
        |cause| machine.report(cause, &been_part).quoting(traces(machine)).guarding_data();
    // This may be any etcd's data, so no flag sets it aside.
    if kube.etcd_data && !kube.admin_conf && !kube.kubelet_conf && kube.static_pods.is_empty() {
        return Some(vec![refusal(ETCD_STALE_DATA_DIR)]);
    }
    if cluster.adopt {
        let reports = [obstacles(cx, cluster, machine), losses(cluster, machine)];
        return Some(reports.into_iter().flatten().collect());
    }
    let report = if !kube.is_touched() {
        let summary = format!("The Ansible playbook has begun to build on {name}.");
        let line = "/etc/hosts has the playbook's block";
        machine.report(PLAYBOOK_BUILD, summary).quoting([line]).guarding_data()
    } else if !kube.kubelet_conf || (kube.admin_conf && cx.live().is_none()) {
        refusal(LEFTOVER_KUBEADM_STATE)
    } else {
        refusal(FOREIGN_CLUSTER)
    };
    Some(vec![report.advising(ADVICE)])
}

fn obstacles(cx: &RuleContext, cluster: &Cluster, machine: &Machine) -> Option<Report> {
    let reasons = [
        running_kubeadm(cx, machine).map(|pid| format!("kubeadm is running, as pid {pid}")),
        data_at_stake(cx, machine),
        missing_add_ons(cx, machine),
        other_name(machine),
        other_address(machine),
        unpackaged(machine),
        other_router_id(cluster, machine),
        unlisted_balancer(cx, cluster, machine),
    ];
    let reasons: Vec<String> = reasons.into_iter().flatten().collect();
    let summary = format!("{} cannot be taken over as things are.", machine.name);
    (!reasons.is_empty())
        .then(|| machine.report(CANNOT_ADOPT, summary).quoting(reasons).guarding_data())
}

/// A member's settings are checked against the API, and an unfinished node is about to be reset.
fn data_at_stake(cx: &RuleContext, machine: &Machine) -> Option<String> {
    let (kube, admitted) = (&machine.facts.kube, machine.facts.setup.admitted);
    let answering = cx.live().map(|live| live.answered_by.as_str());
    if admitted && answering.is_none() {
        return Some("its cluster's API does not answer; `kubewright doctor` looks for why".into());
    }
    if kube.completed || !kube.is_touched() {
        return None;
    }
    if admitted && answering != Some(machine.name) && may_vote(cx, machine) {
        let advice = "run `kubeadm init phase mark-control-plane` on it";
        return Some(format!(
            "its etcd is a full member, but it has no control-plane label; {advice}"
        ));
    }
    let reason = match admitted && answering == Some(machine.name) {
        true => "no other control plane answers",
        false => reason_not_to_reset(cx, machine)?,
    };
    Some(format!("its init or join did not finish, and cannot be undone: {reason}"))
}

/// A join that stopped leaves at most a learner. A voter may be a working control plane that lost its label.
fn may_vote(cx: &RuleContext, machine: &Machine) -> bool {
    let votes = || {
        let asked = cx.machine(&cx.live()?.answered_by)?;
        let members = cx.observe(asked, Probe::EtcdMembers)?;
        let own = machine.address?;
        Some(
            members
                .lines()
                .filter_map(EtcdMember::parse)
                .any(|member| member.is_at(own) && !member.learner),
        )
    };
    machine.runs("etcd") && votes().unwrap_or(true)
}

fn missing_add_ons(cx: &RuleContext, machine: &Machine) -> Option<String> {
    cx.live().filter(|live| live.answered_by == machine.name)?;
    let advice = "run `kubeadm init phase addon all --config /root/kubeadm.yaml` on it";
    (machine.facts.kube.completed && machine.facts.setup.lacks_add_ons)
        .then(|| format!("its init stopped just before CoreDNS; {advice}"))
}

fn other_name(machine: &Machine) -> Option<String> {
    let known = machine.facts.setup.node_name.as_ref().filter(|name| *name != machine.name)?;
    Some(format!("the cluster knows it as {known}; give it that name in the file"))
}

fn other_address(machine: &Machine) -> Option<String> {
    let advertised = machine.facts.setup.advertised.filter(|_| machine.facts.kube.completed)?;
    (machine.address != Some(advertised))
        .then(|| format!("its API server is at {advertised}; make that its `clusterAddress`"))
}

/// Installing packages over a running node's own binaries would change them unseen.
fn unpackaged(machine: &Machine) -> Option<String> {
    let has = |package: &str| machine.facts.packages.contains_key(package);
    let is_packaged = has("kubelet") && (has("containerd") || has("containerd.io"));
    (machine.facts.kube.completed && !is_packaged)
        .then(|| "its kubelet or its container runtime did not come from the kubelet or containerd package".into())
}

fn other_router_id(cluster: &Cluster, machine: &Machine) -> Option<String> {
    let filed = cluster.vip.as_ref().filter(|_| machine.is_control_plane)?.chosen_router_id()?;
    let running = machine.facts.setup.router_id.filter(|running| *running != filed)?;
    Some(format!(
        "its VRRP router id is {running}, and the file says {filed}; remove `vip.routerId`"
    ))
}

/// A balancer that the others no longer send adverts to would take the VIP as well.
fn unlisted_balancer(cx: &RuleContext, cluster: &Cluster, machine: &Machine) -> Option<String> {
    let live = cx.live().filter(|live| live.answered_by == machine.name)?;
    let mut planes = live.nodes.iter().filter(|node| node.control_plane && cluster.vip.is_some());
    let unlisted = planes.find(|node| cluster.node(&node.name).is_none())?;
    Some(format!("{} is a control plane of its cluster; add it to the file", unlisted.name))
}

fn losses(cluster: &Cluster, machine: &Machine) -> Option<Report> {
    let vip = cluster.vip.as_ref().filter(|_| machine.is_control_plane);
    let is_lost = |line: &&String| {
        vip.is_some_and(|vip| {
            let value = line.rsplit(' ').next().unwrap_or_default();
            let is_the_vip = value.split('/').next() == Some(&vip.address.to_string());
            let is_its_port = value.ends_with(&format!(":{}", vip.port));
            !line.starts_with("/etc/containerd/") && !is_the_vip && !is_its_port
        })
    };
    let balancing = machine.facts.setup.customised.iter().filter(is_lost);
    let lines: Vec<&String> = balancing.chain(containerd_losses(cluster, machine)).collect();
    let summary = format!("Taking {} over would drop settings of its own.", machine.name);
    (!lines.is_empty()).then(|| machine.report(ADOPTION_DROPS_SETTINGS, summary).quoting(lines))
}

/// Says that the cluster is somebody else's work, and what is kept in spite of the file's defaults.
pub fn recognised(cx: &RuleContext) -> Option<Report> {
    let (cluster, survey) = (cx.cluster()?, cx.input.survey);
    survey.adoption(cluster)?;
    let plane = cx.control_planes().find(|m| m.facts.is_foreign() && m.facts.kube.completed)?;
    let setup = &plane.facts.setup;
    let cni = survey.cni_configs().next().filter(|_| cluster.network.cni == Cni::None);
    let kept = [
        ("endpoint", plane.facts.kube.endpoint.clone()),
        ("VRRP router id", cluster.vip.as_ref().and(setup.router_id).map(|id| id.to_string())),
        ("image repository", Some(cluster.kubernetes.image_repository.clone())),
        ("cgroup driver", setup.cgroup_driver.clone()),
        ("CNI", cni.map(str::to_owned)),
    ];
    let lines = kept.into_iter().filter_map(|(what, is)| Some(format!("{what}: {}", is?)));
    Some(Report::of(BUILT_ELSEWHERE).severity(Severity::Info).quoting(lines))
}
