//! Control planes that have gone, and members whose role the file has changed.

use kubewright_model::Role;

use crate::prelude::*;

causes! {
    CONTROL_PLANE_LOST {
        meaning: "Workers are members of a cluster of which no listed control plane has any trace.",
        check: "`server` in a worker's /etc/kubernetes/kubelet.conf says where its control plane was.",
        fix(Destructive): "List the real control planes in the file, or bring one back with `kubewright restore`. To start afresh, reset the workers first.",
    }
    ROLE_CHANGED {
        meaning: "The file gives a member another role than it has.",
        check: "Run `kubectl get nodes`.",
        fix(Safe): "Put the role back. To change it, run `kubewright reset NODE` first.",
    }
}

rules! {
    Review Cluster control_plane => CONTROL_PLANE_LOST;
    Build  Node    role          => ROLE_CHANGED;
}

fn control_plane(cx: &RuleContext) -> Option<Vec<Report>> {
    let nothing_left = cx.control_planes().all(|machine| !machine.facts.kube.is_touched());
    let orphans = names(cx.machines.iter().filter(|machine| {
        !machine.is_control_plane && machine.is_member() && machine.facts.kube.is_touched()
    }));
    (cx.sees_all_control_planes() && nothing_left && !orphans.is_empty()).then(|| {
        let report = Report::of(CONTROL_PLANE_LOST).quoting([format!("members: {orphans}")]);
        vec![report.after(&[FOREIGN_CLUSTER]).guarding_data()]
    })
}

fn role(_: &RuleContext, machine: &Machine) -> Option<Report> {
    let kube = &machine.facts.kube;
    let serves = machine.live.is_some_and(|live| live.control_plane)
        || machine.has_static_pod("kube-apiserver")
        || machine.has_static_pod("etcd");
    let actual = if serves || (machine.is_control_plane && kube.etcd_data) {
        Role::ControlPlane
    } else {
        Role::Worker
    };
    let listed = machine.node?.role;
    (kube.completed && kube.is_touched() && actual != listed).then(|| {
        let summary = format!("{} is a {actual}, and the file says {listed}.", machine.name);
        machine.report(ROLE_CHANGED, summary).guarding_data()
    })
}
