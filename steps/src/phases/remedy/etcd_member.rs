//! Removes an etcd member that has no etcd behind it.

use crate::framework::prelude::*;

pub(super) async fn remove(cx: &Context<'_>, id: &str) -> Outcome {
    let members = cx.machine.etcd_members().await?;
    let Some(member) = members.iter().find(|member| member.id == id) else {
        return Ok(());
    };
    let url = &member.peer_url;
    let unusual = || failure!("etcd member {id} has the unusual address {url}");
    let (host, port) = member.peer().ok_or_else(unusual)?;
    if cx.machine.reach(host, port).await? == Reach::Open {
        return Err(failure!("etcd member {id} answers at {url}, so it was kept"));
    }
    // etcd itself refuses a removal that would cost it its quorum.
    cx.machine.remove_etcd_member(member, &cx.echo()).await
}
