//! Phase `etcd`: gives back the space that etcd no longer uses, and lets it write again.

use kubewright_model::{EtcdSpace, megabytes};

use crate::{
    framework::prelude::*,
    phases::quorum::{Quorum, is_member_of},
};

/// The members that take part in a quorum. etcd's own verdict on health is no use while an alarm is up.
pub(crate) async fn working_members(run_cx: &RunContext) -> Vec<(&Node, EtcdSpace)> {
    let ask = |(node, machine): (_, &Machine)| {
        let machine = machine.clone();
        async move {
            let (has_quorum, space) = tokio::join!(machine.etcd_has_quorum(), machine.etcd_space());
            has_quorum.ok()?.then_some((node, space.ok()?))
        }
    };
    let is_member = |(node, _): &(&Node, _)| run_cx.survey.membership.is_member(&node.name);
    let answers = run_cx.reached_control_planes().filter(is_member).map(ask);
    futures::future::join_all(answers).await.into_iter().flatten().collect()
}

/// Fails if pausing this node's member would cost a quorum, or if its disk cannot take a second copy of its data.
pub(crate) async fn check_pause(cx: &Context<'_>) -> Outcome {
    let (working, name) = (working_members(cx.run_cx).await, &cx.node.name);
    let (_, space) = (working.iter().find(|(node, _)| node.name == *name))
        .ok_or_else(|| failure!("etcd on {name} is not part of a quorum"))?;
    if let Some(lack) = cx.machine.lack_of_room(&[(&space.folder, space.bytes_in_use)]).await? {
        return Err(failure!("{name} has no room to defragment etcd: {lack}"));
    }
    // No write succeeds anyway, and a dead member cannot be removed until one does.
    if space.alarm {
        return Ok(());
    }
    let with_health = |member| {
        let works = working.iter().any(|(node, _)| is_member_of(&member, node, cx.run_cx));
        (member, works)
    };
    let quorum = Quorum(cx.machine.etcd_members().await?.into_iter().map(with_health).collect());
    quorum.check_restarts(|_| false).map_err(|_| {
        let down = quorum.ailing().join(" and ");
        failure!("etcd on {down} is down, so pausing another member would cost its quorum")
    })
}

pub(crate) async fn compact(cx: &Context<'_>) -> Outcome {
    cx.machine.compact_etcd(cx.machine.etcd_space().await?.revision, &cx.echo()).await
}

pub(crate) async fn defragment(cx: &Context<'_>) -> Outcome {
    // Each member works through a compaction by itself, and frees only what it has got to.
    let mut before = cx.machine.etcd_space().await?;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let now = cx.machine.etcd_space().await?;
        if now.bytes_in_use >= std::mem::replace(&mut before, now.clone()).bytes_in_use {
            break;
        }
    }
    let may_pause = || async { check_pause(cx).await.map(|()| None) };
    cx.wait("etcd to spare this member", Duration::from_secs(30), may_pause).await?;
    let api = cx.run_cx.api_on(cx.node)?;
    let was_serving = matches!(api.problem().await, Ok(None));
    cx.machine.defragment_etcd(&cx.echo()).await?;
    let is_back = || async {
        match cx.machine.etcd_has_quorum().await? {
            true if was_serving => api.problem().await,
            true => Ok(None),
            false => Ok(Some("etcd has not caught up".to_owned())),
        }
    };
    cx.wait("this control plane", Duration::from_secs(180), is_back).await?;
    let [old, new] = [before.bytes, cx.machine.etcd_space().await?.bytes].map(megabytes);
    cx.remark(Severity::Info, format!("etcd on {} went from {old} MB to {new} MB", cx.node.name));
    Ok(())
}

pub(crate) async fn disarm(cx: &Context<'_>) -> Outcome {
    // etcd's client would clear that alarm too, and let a corrupt member serve.
    if cx.machine.etcd_alarms().await?.contains("CORRUPT") {
        return Err(Failure::new("etcd has a CORRUPT alarm too, so no alarm was cleared"));
    }
    let members = working_members(cx.run_cx).await;
    if let Some((node, space)) = members.iter().find(|(_, space)| space.percent() >= 100) {
        return Err(failure!(
            "etcd on {} is still full: {space}. Delete objects, or raise its `quota-backend-bytes`, and \
             run `kubewright etcd defrag` again",
            node.name
        ));
    }
    cx.machine.disarm_etcd(&cx.echo()).await
}

pub(crate) struct Compact;

#[async_trait]
impl OneShotStep for Compact {
    const TITLE: &'static str = "compacting etcd's history";

    async fn change(&self, _: &Context<'_>) -> Outcome<Option<Change>> {
        Ok(Some(Change::new("drop the earlier revisions of objects, on every member")))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        compact(cx).await
    }
}

pub(crate) struct Defragment;

#[async_trait]
impl OneShotStep for Defragment {
    const TITLE: &'static str = "defragmenting etcd";

    async fn change(&self, cx: &Context<'_>) -> Outcome<Option<Change>> {
        let summary = format!("pause and defragment etcd: {}", cx.machine.etcd_space().await?);
        Ok(Some(Change::new(summary).with_risk(Risk::Disruptive)))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        defragment(cx).await
    }
}

pub(crate) struct Disarm;

#[async_trait]
impl Step for Disarm {
    const TITLE: &'static str = "clearing etcd's alarm";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::unless(!cx.machine.etcd_space().await?.alarm, "clear the NOSPACE alarm"))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        disarm(cx).await
    }
}
