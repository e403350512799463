//! A node's boots, and the folders that hold its data. A mount unit's file holds only its folder.

use kubewright_node::Reply;

use crate::{
    call::{Call, done, lines, ok},
    state::Node,
};

const LAST_REBOOT: &str = "/var/lib/kubewright/last-reboot";
const MOVES: &str = "/var/lib/kubewright/moves";
const KINDS: [&str; 3] = ["containerd", "kubelet", "etcd"];

fn unit(kind: &str) -> String {
    format!("/etc/systemd/system/var-lib-{kind}.mount")
}

fn folder(node: &Node, kind: &str) -> String {
    if node.has(&unit(kind)) { node.text(&unit(kind)) } else { format!("/var/lib/{kind}") }
}

fn switch(node: &mut Node, kind: &str, folder: &str) {
    match folder.starts_with("/var/lib/") {
        true => node.remove(&unit(kind)),
        false => node.write(&unit(kind), folder),
    }
}

/// The lines of `boot_facts` and `data_dir_facts`.
pub fn facts(node: &Node) -> Vec<String> {
    let mut facts = vec![format!("boot-id {}", node.boots)];
    facts.extend(node.has(LAST_REBOOT).then(|| format!("last-reboot {}", node.text(LAST_REBOOT))));
    facts.extend(node.has("/run/reboot-required").then(|| "boot-outdated it asks".to_owned()));
    for (kind, noted) in node.below(MOVES) {
        facts.push(format!("data-move {kind} {}", String::from_utf8_lossy(&noted.content)));
    }
    let state = if node.switches.contains("unmounted") { "unmounted" } else { "mounted" };
    for kind in KINDS.into_iter().filter(|kind| node.has(&unit(kind))) {
        facts.push(format!("data-mount {kind} {} /data {state} true 900 1000", folder(node, kind)));
    }
    facts
}

fn move_data(node: &mut Node, verb: &str, pairs: &[&str]) {
    for (kind, to) in pairs.iter().filter_map(|pair| pair.split_once('=')) {
        node.write(&format!("{MOVES}/{kind}"), format!("{} {to}", folder(node, kind)));
        switch(node, kind, to);
    }
    for kind in KINDS.into_iter().filter(|_| verb == "undo") {
        if let Some((from, _)) = node.text(&format!("{MOVES}/{kind}")).split_once(' ') {
            switch(node, kind, from);
        }
    }
    if verb == "keep" || verb == "undo" {
        node.remove(MOVES);
    }
    node.switches.remove("unmounted");
    if node.switches.contains("bad disk") && node.has(&unit("kubelet")) {
        node.stop("kubelet");
    } else if node.has("/etc/kubernetes/kubelet.conf") {
        node.start("kubelet");
    }
}

pub fn answer(node: &mut Node, call: &Call) -> Option<Reply> {
    Some(match call.words()[..] {
        ["boot_facts" | "data_dir_facts"] => lines(facts(node)),
        ["running_tasks k8s.io"] => ok(""),
        ["reboot.sh", run, id] => {
            node.write(LAST_REBOOT, format!("{run} {id}"));
            node.remove("/run");
            done(node.boots += 1)
        }
        ["move-data.sh", verb, ref pairs @ ..] => done(move_data(node, verb, pairs)),
        _ => return None,
    })
}
