//! Whether the rest of the cluster can do without this node for a while.

use crate::{framework::prelude::*, phases::quorum::Quorum};

async fn vip_obstacle(cx: &Context<'_>) -> Outcome<Option<String>> {
    let Some(vip) = cx.cluster.vip.as_ref().filter(|_| cx.is_balancer()) else { return Ok(None) };
    if !cx.machine.holds_address(vip.address).await? {
        return Ok(None);
    }
    let mut reasons = Vec::new();
    for (node, machine) in cx.run_cx.reached_control_planes().filter(|(it, _)| *it != cx.node) {
        match machine.vrrp().await.map_or_else(|why| Some(why.message), |vrrp| vrrp.obstacle()) {
            Some(why) => reasons.push(format!("on {}, {why}", node.name)),
            None => return Ok(None),
        }
    }
    let text = format!("no other control plane could take the VIP: {}", reasons.join("; "));
    Ok((!reasons.is_empty()).then_some(text))
}

async fn obstacle(cx: &Context<'_>) -> Outcome<Option<String>> {
    // A node that was down from the start has no pods left to lose, and must not hold up every other for good.
    let before = cx.run_cx.survey.live.as_ref();
    let has_fallen = |node: &LiveNode| {
        let was_ready = before.and_then(|live| live.node(&node.name)).is_some_and(|it| it.ready);
        was_ready && !node.ready && node.name != cx.node.name
    };
    if let Some(node) = cx.run_cx.api()?.nodes().await?.into_iter().find(has_fallen) {
        return Ok(Some(format!("{} is not Ready: {}", node.name, node.message)));
    }
    if cx.node.is_control_plane() {
        Quorum::of(cx.run_cx).await?.check_restarts(|name| name == cx.node.name)?;
    }
    vip_obstacle(cx).await
}

pub(crate) async fn await_spare(cx: &Context<'_>) -> Outcome {
    let spare = cx.wait("the other nodes to be healthy", Duration::from_secs(90), || obstacle(cx));
    spare.await.map_err(|failure| failure.caused_by(finding::ROLLOUT_HALTED))
}
