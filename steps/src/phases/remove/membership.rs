//! What the cluster itself knows of a leaving node: its etcd member and its Node object.

use crate::{
    framework::prelude::*,
    phases::{
        drain::node_named,
        quorum::{Quorum, is_member_of},
    },
};

pub(crate) struct EtcdMember(pub(crate) Node);

#[async_trait]
impl Step for EtcdMember {
    const TITLE: &'static str = "removing the etcd member";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let members = cx.machine.etcd_members().await?;
        let is_listed = members.iter().any(|member| is_member_of(member, &self.0, cx.run_cx));
        Ok(Inspection::of(
            is_listed.then(|| Change::new("remove its etcd member").with_risk(Risk::Destructive)),
        ))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let leaves = |member: &_| is_member_of(member, &self.0, cx.run_cx);
        // Health is judged again each time: the drain may have taken long. etcd itself refuses for a
        // few seconds after any member has reconnected.
        let remove = || async {
            let quorum = Quorum::of(cx.run_cx).await?;
            quorum.check_removal(leaves)?;
            for (member, _) in quorum.0.iter().filter(|(member, _)| leaves(member)) {
                cx.machine.remove_etcd_member(member, &cx.echo()).await?;
            }
            let has_leader = cx.machine.etcd_is_healthy().await?;
            Ok((!has_leader).then(|| "it is electing a leader".to_owned()))
        };
        cx.wait("etcd to let the member go", Duration::from_secs(60), remove).await
    }
}

pub(crate) async fn delete_node(cx: &Context<'_>, name: &str) -> Outcome {
    cx.kubectl(&["delete", "node", "--ignore-not-found", name], "").await?;
    // The garbage collector would take a minute, and a machine that joined under this name by then would inherit them.
    delete_pods(cx, name, &["--all-namespaces"]).await
}

/// kubeadm finds etcd's members through these.
pub(crate) async fn delete_mirror_pods(cx: &Context<'_>, name: &str) -> Outcome {
    delete_pods(cx, name, &["--namespace=kube-system", "--selector=tier=control-plane"]).await
}

async fn delete_pods(cx: &Context<'_>, node: &str, which: &[&str]) -> Outcome {
    let on_node = format!("--field-selector=spec.nodeName={node}");
    let words = ["delete", "pods", &on_node, "--force", "--wait=false", "--ignore-not-found"];
    cx.kubectl(&[&words, which].concat(), "").await
}

pub(crate) struct NodeObject(pub(crate) String);

#[async_trait]
impl Step for NodeObject {
    const TITLE: &'static str = "deleting the Node object";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let is_listed = node_named(cx, &self.0).await?.is_some();
        Ok(Inspection::of(
            is_listed.then(|| Change::new("delete its Node object").with_risk(Risk::Destructive)),
        ))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        delete_node(cx, &self.0).await
    }
}
