//! The control plane's etcd member is a healthy voter.

use async_trait::async_trait;

use crate::{check::Check, context::Context, step::Outcome};

pub(crate) struct Etcd;

#[async_trait]
impl Check for Etcd {
    const TITLE: &'static str = "checking etcd";
    const GOAL: &'static str = "the etcd member to be healthy";

    async fn trouble(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        let (members, healthy) =
            tokio::try_join!(cx.machine.etcd_members(), cx.machine.etcd_is_healthy())?;
        let trouble = match members.iter().find(|member| member.name == cx.node.name) {
            None => Some("it is not in the member list"),
            Some(member) if member.learner => Some("it is still a learner"),
            Some(_) => (!healthy).then_some("it is not part of a quorum"),
        };
        Ok(trouble.map(str::to_owned))
    }
}
