//! Removes an etcd member that has no etcd behind it.

use kubewright_model::Failure;
use kubewright_node::net::Reach;

use crate::framework::{context::Context, outcome::Outcome};

pub(super) async fn remove(cx: &Context<'_>, id: &str) -> Outcome {
    let members = cx.machine.etcd_members().await?;
    let Some(member) = members.iter().find(|member| format!("{:x}", member.id) == id) else {
        return Ok(());
    };
    for url in &member.peer_urls {
        let peer = url.rsplit('/').next().and_then(|peer| peer.rsplit_once(':'));
        let (host, port) =
            peer.and_then(|(host, port)| Some((host, port.parse().ok()?))).ok_or_else(|| {
                Failure::new(format!("etcd member {id} has the unusual address {url}"))
            })?;
        if cx.machine.reach(host, port).await? == Reach::Open {
            return Err(Failure::new(format!("etcd member {id} answers at {url}, so it was kept")));
        }
    }
    // etcd itself refuses a removal that would cost it its quorum.
    cx.machine.remove_etcd_member(member, &cx.echo()).await
}
