//! Takes some nodes out of a cluster that lives on.

mod membership;

use std::sync::Arc;

use kubewright_engine::{Reporter, Task};
use kubewright_model::{Details, Failure, Node, Phase::Remove};
use membership::{EtcdMember, NodeObject};
pub(crate) use membership::{delete_mirror_pods, delete_node};

use crate::{
    Site, apply,
    context::Context,
    drain::Drain,
    once::once,
    quorum::{Quorum, is_member_of},
    reset::{Balancer, Leave, Release, is_ours},
    stages::Stages,
    step::Outcome,
    table::{On::All, Wait::Own, row},
};

/// `site` has the leaving nodes, which `details` names. `rest` is the cluster as it should be afterwards:
/// without them if they go for good, or None if they are only reset and stay in the file.
pub async fn removal_tasks(
    site: &Arc<Site>,
    rest: Option<&Arc<Site>>,
    details: &Details,
    reporter: &Reporter,
) -> Result<Vec<Task>, Failure> {
    let leaving: Vec<&Node> =
        site.cluster.nodes.iter().filter(|node| details.nodes.contains(&node.name)).collect();
    let mut ours = Vec::new();
    for node in &leaving {
        match Context::new(site, &node.name, reporter).and_then(|cx| is_ours(&cx)) {
            Ok(_) => ours.push(*node),
            Err(failure) if rest.is_none() => return Err(failure),
            // Dead, or put to another use: either way the machine is not ours to reset.
            Err(_) => {}
        }
    }
    // Any other machine in the file is for `apply` to check and to build.
    let stays = |node: &&Node| {
        let is_built = |cx: Context<'_>| {
            cx.facts.kube.completed && cx.facts.record.is_some() && is_ours(&cx) == Ok(true)
        };
        !leaving.contains(node) && Context::new(site, &node.name, reporter).is_ok_and(is_built)
    };
    let staying: Vec<&Node> = site.cluster.nodes.iter().filter(stays).collect();
    let is_live = check_the_rest_survives(site, &leaving, rest.is_some()).await?;
    let mut stages = Stages::new(site, reporter);
    for node in leaving.iter().filter(|_| is_live) {
        stages.about(&node.name, (Remove, "drain"), once(Drain::new(&node.name, details)))?;
    }
    stages.on(&ours, &[row(Remove, "balancer", All, Balancer, &[])]);
    if let Some(rest) = rest {
        stages.on_site(rest, &staying, &apply::rows(&["haproxy", "keepalived"]));
    }
    for node in &leaving {
        if is_live {
            stages.about(&node.name, (Remove, "etcd-member"), EtcdMember((*node).clone()))?;
        }
        if ours.contains(node) {
            let leave = row(Remove, "leave", All, Leave, &[]);
            stages.on(&[node], &[leave, row(Remove, "release", All, Release, &[Own("leave")])]);
        }
        if is_live {
            stages.about(&node.name, (Remove, "node"), NodeObject(node.name.clone()))?;
        }
    }
    match rest {
        Some(rest) => stages.on_site(
            rest,
            &staying,
            &apply::rows(&["root-keys", "ssh-config", "hosts", "pod-routes"]),
        ),
        None if is_live => stages.on(&staying, &apply::rows(&["pod-routes"])),
        None => {}
    }
    Ok(stages.into_tasks())
}

/// False if the API is down, which only a reset of machines with no etcd data may go ahead without.
async fn check_the_rest_survives(site: &Site, leaving: &[&Node], for_good: bool) -> Outcome<bool> {
    let has_data =
        |node: &&Node| site.survey.facts.get(&node.name).is_some_and(|f| f.kube.etcd_data);
    let answering = site.survey.live.as_ref().map(|live| &live.answered_by);
    match answering {
        Some(name) if leaving.iter().any(|node| node.name == *name) => Err(Failure::new(format!(
            "no control plane but {name} works, so the cluster would not survive without it"
        ))),
        Some(_) => {
            let leaves = |member: &_| leaving.iter().any(|node| is_member_of(member, node, site));
            Quorum::of(site).await?.check_removal(leaves).map(|()| true)
        }
        None if !for_good && !leaving.iter().any(has_data) => Ok(false),
        None => Err(Failure::new(
            "the API does not answer, so nothing can be removed safely; `kubewright doctor` looks for the cause",
        )),
    }
}
