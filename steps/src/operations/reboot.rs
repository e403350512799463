//! Reboots nodes one at a time, with their updates if those are asked for.

use kubewright_engine::Lane;
use kubewright_model::{OperationOptions, Phase::*, ids::step::*};

use crate::{
    framework::{
        prelude::*,
        run_context::holds_vip,
        table::{On::*, Wait::*},
    },
    phases::{
        drain::{DrainRisks, Uncordon},
        lb,
        quorum::Quorum,
        reboot::{self, FetchUpdates, InstallUpdates},
        serving::Serving,
        turn::{PodsRun, Vacate},
        verify,
    },
};

const DOWNLOAD: Lane = Lane { name: "download", width: 8, halts_on_failure: false };

#[rustfmt::skip]
fn turn(node: &Node, options: &OperationOptions, boot: &reboot::Reboot) -> Vec<Row> {
    let mut table = vec![
        row(Reboot, DRAIN,      All,           Vacate::new(node, options, boot.clone()), &[]).interruptible(),
        row(Reboot, UPDATE,     All,           once(InstallUpdates(boot.clone())),       &[Own(DRAIN)]),
        row(Reboot, REBOOT,     All,           boot.clone(),                             &[Own(DRAIN), Own(UPDATE)]).interruptible(),
        row(Verify, SERVING,    ControlPlanes, Until(Serving),                           &[Own(REBOOT)]),
        row(Verify, PODS,       All,           Until(PodsRun),                           &[Own(REBOOT), Own(SERVING)]),
        row(Verify, STANDBY,    Balancers,     Until(lb::Standby),                       &[Own(PODS)]),
        row(Verify, UNCORDON,   All,           Uncordon,                                 &[Own(PODS), Own(STANDBY)]),
        row(Verify, DNS_SPREAD, All,           verify::DnsSpread,                        &[Own(UNCORDON)]).interruptible(),
        row(Verify, WORKLOADS,  All,           Until(PodsRun),                           &[Own(DNS_SPREAD)]),
        row(Verify, DNS,        WithNetwork,   Until(verify::Dns),                       &[Own(WORKLOADS)]),
    ];
    table.retain(|row| options.update || row.id != UPDATE);
    table
}

pub struct RebootPlan {
    pub tasks: Vec<Task>,
    /// The nodes that are still to reboot, in their order.
    pub remaining: Vec<String>,
    pub risks: DrainRisks,
}

/// Reboots the nodes that `options` names, or all. `run` names this run, and is the same when it is resumed.
pub async fn reboot_tasks(
    run_cx: &Arc<RunContext>,
    options: &OperationOptions,
    run: &str,
    reporter: &Reporter,
) -> Result<RebootPlan, Failure> {
    let is_chosen = |name: &str| options.all || options.nodes.iter().any(|it| it == name);
    let mut nodes = Vec::from_iter(run_cx.cluster.nodes.iter().filter(|it| is_chosen(&it.name)));
    let mut ailing = Vec::new();
    if nodes.iter().any(|node| node.is_control_plane()) {
        let quorum = Quorum::of(run_cx).await?;
        quorum.check_restarts(is_chosen)?;
        ailing.extend(quorum.ailing().into_iter().map(str::to_owned));
    }
    sort(&mut nodes, run_cx, &ailing, run);

    let (mut stages, boot) = (Stages::new(run_cx, reporter), reboot::Reboot { run: run.into() });
    if options.update {
        let fetch = row(Repos, FETCH_UPDATES, All, once(FetchUpdates(boot.clone())), &[]);
        stages.on(&nodes, &[fetch.lane(DOWNLOAD).interruptible()]);
    }
    nodes.iter().for_each(|node| stages.on(&[node], &turn(node, options, &boot)));
    nodes.retain(|node| !has_rebooted(run_cx, node, run));
    let drained = nodes.iter().filter(|node| live(run_cx, node).is_some_and(|it| it.ready));
    let drained = Vec::from_iter(drained.map(|node| vec![node.name.as_str()]));
    Ok(RebootPlan {
        risks: DrainRisks::of(run_cx, &drained).await?,
        remaining: nodes.iter().map(|node| node.name.clone()).collect(),
        tasks: stages.into_tasks(),
    })
}

fn live<'a>(run_cx: &'a RunContext, node: &Node) -> Option<&'a LiveNode> {
    run_cx.survey.live.as_ref()?.node(&node.name)
}

fn has_rebooted(run_cx: &RunContext, node: &Node, run: &str) -> bool {
    run_cx.survey.facts.get(&node.name).is_some_and(|facts| facts.boot.follows(run))
}

/// A run that was cut short first finishes with the nodes that it had begun. Nodes that are ill come next, since they
/// cost nothing. Then the workers, so that a bad update shows on one of those, and the VIP's holder last.
fn sort(nodes: &mut [&Node], run_cx: &RunContext, ailing: &[String], run: &str) {
    nodes.sort_by_key(|node| {
        let (live, facts) = (live(run_cx, node), run_cx.survey.facts.get(&node.name));
        (
            !live.is_some_and(LiveNode::is_drained),
            !has_rebooted(run_cx, node, run),
            live.is_some_and(|it| it.ready) && !ailing.contains(&node.name),
            node.is_control_plane(),
            facts.is_some_and(|facts| holds_vip(&run_cx.cluster, facts)),
        )
    });
}

#[cfg(test)]
mod tests {
    use kubewright_model::Survey;

    use super::*;
    use crate::framework::run_context::fixture;

    fn order(ailing: &[String], change: fn(&mut Survey)) -> String {
        let (cluster, mut survey) = fixture::running("1.33.4", "1.33.4");
        survey.live.iter_mut().flat_map(|live| &mut live.nodes).for_each(|it| it.ready = true);
        change(&mut survey);
        let (run_cx, _) = fixture::run_cx(cluster, survey);
        let mut nodes = Vec::from_iter(&run_cx.cluster.nodes);
        sort(&mut nodes, &run_cx, ailing, "night");
        Vec::from_iter(nodes.iter().map(|node| node.name.as_str())).join(" ")
    }

    #[test]
    fn the_vips_holder_is_last_unless_it_is_ill_or_has_been_begun() {
        assert_eq!(order(&[], |_| {}), "worker1 master2 master3 master1");
        assert_eq!(order(&["master3".into()], |_| {}), "master3 worker1 master2 master1");
        let cut_short = |survey: &mut Survey| {
            let rebooted = Some(("night".into(), "an earlier boot".into()));
            survey.facts.get_mut("master3").unwrap().boot.last_reboot = rebooted;
            let holder = &mut survey.live.as_mut().unwrap().nodes[0];
            (holder.cordoned, holder.annotations) =
                (true, [(LiveNode::CORDONED.into(), "true".into())].into());
        };
        assert_eq!(order(&[], cut_short), "master1 master3 worker1 master2");
    }
}
