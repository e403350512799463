//! The steps that take a live node out of service for a while: reboots, and moves of its data.

use kubewright_fake::{Kube, Node};
use serde_json::json;

use crate::case::{Different::*, cases};

const UNIT: &str = "/etc/systemd/system/var-lib-kubelet.mount";
const LAST_REBOOT: &str = "/var/lib/kubewright/last-reboot";
const MOVE: &str = "/var/lib/kubewright/moves/kubelet";

fn offer_updates(node: &mut Node, _: &mut Kube) {
    node.held.clear();
    node.offered.extend(["bash", "kubelet"].map(|name| (name.into(), "99-1".into())));
}

/// A DaemonSet's pod, which is there again after a drain.
fn run_agent(kube: &mut Kube, ready: &str) {
    let owner = json!({ "kind": "DaemonSet", "name": "agent", "controller": true });
    kube.pods = vec![json!({
        "metadata": { "namespace": "a", "name": "agent-1", "ownerReferences": [owner] },
        "spec": { "nodeName": "worker1" },
        "status": { "conditions": [{ "type": "Ready", "status": ready }] },
    })];
}

cases! {
    fetch_updates: Reboot on "worker1" {
        absent: "download the updates",
        failing: "apt.sh download-upgrade",
        different: Refused(|node, _| node.switches.extend(["no sources"]), "worker1 cannot be updated: it has no package sources"),
    }
    drain_for_reboot as "drain": Reboot on "master2" {
        absent: "evict its pods",
        failing: "patch node master2",
        done: Some(|it| it.kube.nodes["master2"]["spec"]["unschedulable"] == true),
        different: Refused(|_, kube| kube.members.extend(["worker1".into()]), "would cost its quorum"),
    }
    update: Reboot on "worker1" {
        given: offer_updates,
        absent: "install the updates",
        failing: "apt.sh upgrade",
        done: Some(|it| it.node.version("bash") == "99" && it.node.version("kubelet") == "1.33.4"),
        different: Needless(|node, _| node.write(LAST_REBOOT, "night earlier")),
    }
    reboot: Reboot on "master1" {
        absent: "reboot it",
        failing: "reboot.sh",
        done: Some(|it| it.node.boots > 0 && it.node.text(LAST_REBOOT).starts_with("night ")),
        different: Drift(|node, _| node.write(LAST_REBOOT, "last-month earlier"), "reboot it"),
    }
    pods: Reboot on "worker1" {
        given: |_, kube| run_agent(kube, "True"),
        failing: "running_tasks",
        different: Refused(|_, kube| run_agent(kube, "False"), "not ready: a/agent-1"),
    }
    workloads: Reboot on "worker1" {
        given: |_, kube| run_agent(kube, "False"),
        failing: "spec.nodeName",
        different: Needless(|_, kube| run_agent(kube, "False")),
    }
    data_dirs: Build on "worker1" {
        absent: "keep kubelet's data in /data/kubelet",
        failing: "move-data.sh move",
        done: Some(|it| it.node.text(UNIT) == "/data/kubelet" && !it.node.has(MOVE)),
        different: Drift(|node, _| node.switches.extend(["unmounted"]), "mount /data/kubelet on /var/lib/kubelet"),
    }
    move_data: Move on "worker1" {
        absent: "move kubelet's data from /var/lib/kubelet to /data/kubelet",
        failing: "move-data.sh keep",
        done: Some(|it| it.node.text(UNIT) == "/data/kubelet" && !it.node.has(MOVE)),
        different: Refused(|node, _| node.switches.extend(["bad disk"]), "The data is back where it was, and the node is healthy"),
    }
    finish_move: Move on "worker1" {
        given: |node, _| {
            node.write(MOVE, "/var/lib/kubelet /data/kubelet");
            node.write(UNIT, "/data/kubelet");
        },
        absent: "delete the old data if the node is healthy",
        failing: "move-data.sh keep",
        done: Some(|it| it.node.has(UNIT) && !it.node.has(MOVE)),
        different: Refused(|node, _| node.switches.extend(["bad disk"]), "The data is back where it was"),
    }
}
