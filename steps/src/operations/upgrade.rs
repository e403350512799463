//! Moves a cluster to the version in its file, a node or a batch of workers at a time.

use std::{path::Path, sync::Arc};

use kubewright_engine::{Reporter, Task};
use kubewright_model::{Failure, Node, OperationOptions, Phase::*};

use super::{apply, backup};
use crate::{
    framework::{
        check::Until,
        once::once,
        run_context::RunContext,
        stages::{Stages, control_planes_in_turn},
        table::{On::*, Row, Wait::*, row},
    },
    phases::{
        drain::{DrainRisks, Uncordon},
        kubeadm, network, runtime,
        serving::Serving,
        upgrade::{control_plane, health, manifests, packages, path},
        verify,
    },
};

/// Harmless to what runs, so all nodes do it at once, and a bundle that falls short shows before any is disturbed.
#[rustfmt::skip]
fn preparation() -> Vec<Row> {
    let mut table = apply::rows(&["repos", "archives"]);
    table.extend([
        row(Upgrade, "new-kubeadm", All, packages::Kubeadm, &[Own("repos")]),
        row(Upgrade, "images",      All, runtime::Images,   &[Own("new-kubeadm"), Own("archives")]),
    ]);
    table
}

#[rustfmt::skip]
fn turn(options: &OperationOptions) -> Vec<Row> {
    vec![
        row(Upgrade, "upgrade",     All,           once(control_plane::Upgrade),            &[]),
        row(Upgrade, "kubeconfig",  ControlPlanes, kubeadm::Kubeconfig,                     &[Own("upgrade")]),
        row(Upgrade, "drain",       All,           once(health::Vacate(options.clone())),   &[Own("upgrade")]).interruptible(),
        row(Upgrade, "containerd",  All,           runtime::Containerd,                     &[Own("drain")]),
        row(Upgrade, "pause",       All,           runtime::PauseKeeper,                    &[Own("containerd")]),
        row(Upgrade, "new-kubelet", All,           packages::Kubelet,                       &[Own("containerd")]),
        row(Upgrade, "kubelet",     All,           runtime::Kubelet,                        &[Own("new-kubelet")]),
        row(Verify,  "ready",       WithNetwork,   Until(verify::Ready),                    &[Own("kubelet")]),
        row(Verify,  "serving",     ControlPlanes, Until(Serving),                          &[Own("kubelet")]),
        row(Verify,  "uncordon",    All,           Uncordon,                                &[Own("kubelet"), Own("ready"), Own("serving")]),
    ]
}

/// kubeadm rewrites the add-ons after the last control plane.
#[rustfmt::skip]
fn conclusion() -> Vec<Row> {
    vec![
        row(Network, "coredns",    Acting,      network::CoreDns,   &[]),
        row(Verify,  "dns-spread", Acting,      verify::DnsSpread,  &[Own("coredns")]).interruptible(),
        row(Verify,  "dns",        WithNetwork, Until(verify::Dns), &[OnActing("dns-spread")]),
    ]
}

fn batches<'a>(run_cx: &'a RunContext, options: &OperationOptions) -> Vec<Vec<&'a Node>> {
    let workers: Vec<&Node> =
        run_cx.cluster.nodes.iter().filter(|node| !node.is_control_plane()).collect();
    let workers = workers.chunks(options.batch.unwrap_or(1).max(1)).map(<[_]>::to_vec);
    control_planes_in_turn(run_cx).into_iter().map(|node| vec![node]).chain(workers).collect()
}

/// What the drains that are still to come would cost.
pub async fn upgrade_risks(
    run_cx: &RunContext,
    options: &OperationOptions,
) -> Result<DrainRisks, Failure> {
    let Some(live) = run_cx.survey.live.as_ref().filter(|live| live.nodes.len() > 1) else {
        return Ok(DrainRisks::default());
    };
    let is_old = |name: &&str| {
        live.node(name).is_some_and(|node| node.version != Some(run_cx.cluster.kubernetes.version))
    };
    let batches = batches(run_cx, options).into_iter();
    let old =
        batches.map(|batch| batch.iter().map(|node| node.name.as_str()).filter(is_old).collect());
    DrainRisks::of(run_cx, &old.collect::<Vec<_>>()).await
}

/// `snapshot` is where the backup goes that is taken first.
pub fn upgrade_tasks(
    run_cx: &Arc<RunContext>,
    options: &OperationOptions,
    snapshot: &Path,
    reporter: &Reporter,
) -> Result<Vec<Task>, Failure> {
    let mut stages = Stages::new(run_cx, reporter);
    if path::check(&run_cx.cluster, &run_cx.survey)? == path::Way::Upwards {
        stages.on_all(&backup::table(snapshot));
    }
    stages.on_all(&[row(Upgrade, "hand-edits", ControlPlanes, manifests::HandEdits, &[])]);
    stages.on_all(&preparation());
    for batch in batches(run_cx, options) {
        stages.on(&batch, &turn(options));
    }
    stages.on_all(&conclusion());
    Ok(stages.into_tasks())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::framework::{run_context::fixture, stages::waits_for};

    #[test]
    fn the_backup_comes_first_then_each_node_after_the_one_before_is_well() {
        let (cluster, survey) = fixture::running("1.32.3", "1.32.3");
        let (run_cx, reporter) = fixture::run_cx(cluster, survey);
        let tasks = upgrade_tasks(&run_cx, &OperationOptions::default(), Path::new("b"), &reporter)
            .unwrap();
        let order = [
            "master1/backup",
            "worker1/images",
            "master2/upgrade",
            "master2/serving",
            "master3/upgrade",
            "master3/ready",
            "master1/upgrade",
            "master1/uncordon",
            "worker1/drain",
            "worker1/new-kubelet",
        ];
        for pair in order.windows(2) {
            assert!(waits_for(&tasks, pair[1], pair[0]), "{pair:?}");
        }
    }
}
