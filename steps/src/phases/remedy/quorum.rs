//! Makes one surviving etcd member a cluster of its own.

use crate::framework::prelude::*;

pub(super) const REBUILD: [&str; 5] = [
    "on the other control planes, move etcd.yaml to a dated backup",
    "stop the kubelet, the API server and etcd",
    "copy /var/lib/etcd to a dated backup",
    "run etcd once with --force-new-cluster",
    "systemctl start kubelet",
];

pub(super) async fn rebuild(cx: &Context<'_>) -> Outcome {
    cx.require_managed()?;
    refuse_if_there_may_be_a_quorum(cx).await?;
    // Were they to recover before they are reset, the others would be a second cluster.
    let others = cx.run_cx.reached_control_planes().filter(|(node, _)| node.name != cx.node.name);
    for (node, machine) in others {
        let script = Script::new(include_str!("retire-etcd.sh")).with_backups();
        let echo = |line: &str| cx.reporter.output(&format!("{}: {line}", node.name));
        machine.run(script.named(format!("stopping etcd on {}", node.name)), &echo).await?;
    }
    let script =
        Script::new(include_str!("rebuild-etcd.sh")).with_backups().named("rebuilding etcd");
    cx.machine.run_job(script, Duration::from_secs(900), &cx.echo()).await?;
    let api = cx.run_cx.api_on(cx.node)?;
    cx.wait("the API server", Duration::from_secs(300), || api.problem()).await
}

/// etcdctl also fails for other reasons, such as an expired certificate, so the peer ports are tried too.
async fn refuse_if_there_may_be_a_quorum(cx: &Context<'_>) -> Outcome {
    let refuse = |why: String| Err(failure!("{why}, so etcd was not rebuilt"));
    for node in cx.cluster.control_planes() {
        let name = &node.name;
        if let Ok(machine) = cx.run_cx.machine(name) {
            if machine.etcd_has_quorum().await? {
                return refuse(format!("etcd has a quorum on {name}"));
            }
        } else if cx.machine.reach(&cx.run_cx.address(node)?.to_string(), 2380).await?
            == Reach::Open
        {
            return refuse(format!("{name} cannot be logged in to, and its etcd still runs"));
        }
    }
    Ok(())
}
