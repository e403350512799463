//! The control plane's etcd member is a healthy voter.

use crate::framework::prelude::*;

pub(crate) struct Etcd;

#[async_trait]
impl Check for Etcd {
    const TITLE: &'static str = "checking etcd";
    const GOAL: &'static str = "the etcd member to be healthy";

    async fn problem(&self, cx: &Context<'_>) -> Outcome<Option<String>> {
        // Neither a learner nor a removed member can answer this.
        if cx.machine.etcd_is_healthy().await? {
            return Ok(None);
        }
        let members = cx.machine.etcd_members().await?;
        let problem = match members.iter().find(|member| member.name == cx.node.name) {
            None => "it is not in the member list",
            Some(member) if member.learner => "it is still a learner",
            Some(_) => "it is not part of a quorum",
        };
        Ok(Some(problem.to_owned()))
    }
}
