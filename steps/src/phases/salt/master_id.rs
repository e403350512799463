//! A Salt master keeps its id when its machine is renamed. Under another, it would make a new key.

use kubewright_node::salt::unpinned_master_id;

use crate::framework::prelude::*;

pub(crate) struct MasterId;

#[async_trait]
impl Configure for MasterId {
    const TITLE: &'static str = "keeping the Salt master's id";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        // A new block in /etc/hosts can change the name that Salt goes by, too.
        if cx.facts.hostname == cx.node.name && cx.facts.record.is_some() {
            return Ok(Desired::nothing());
        }
        let id = cx.machine.read(unpinned_master_id()).await?;
        Ok(Desired::nothing().files(id.lines().next().map(|id| {
            let id = json!(format!("{id}_master"));
            let text = format!("# The id from before kubewright renamed this machine.\nid: {id}\n");
            File::new("/etc/salt/master.d/kubewright-id.conf", text).shared()
        })))
    }
}
