//! A control plane's own etcd member, reached without the Kubernetes API.

use kubewright_model::Failure;
use serde::Deserialize;

use crate::{Machine, OnLine, Script};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Member {
    #[serde(rename = "ID")]
    pub id: u64,
    /// Empty until the member has started.
    pub name: String,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    #[serde(rename = "isLearner")]
    pub learner: bool,
}

pub(crate) fn etcdctl(words: &[&str]) -> Script {
    Script::new(include_str!("../scripts/etcdctl.sh"))
        .args(words)
        .named(format!("etcdctl {}", words.join(" ")))
}

impl Machine {
    /// Whether the local member takes part in a quorum.
    pub async fn etcd_is_healthy(&self) -> Result<bool, Failure> {
        self.test(etcdctl(&["endpoint", "health"])).await
    }

    pub async fn etcd_members(&self) -> Result<Vec<Member>, Failure> {
        #[derive(Deserialize)]
        struct List {
            members: Vec<Member>,
        }
        let reply = self.read(etcdctl(&["member", "list", "--write-out=json"])).await?;
        let list = serde_json::from_str::<List>(&reply);
        Ok(list
            .map_err(|error| Failure::new(format!("etcd's member list is unreadable: {error}")))?
            .members)
    }

    pub async fn remove_etcd_member(
        &self,
        member: &Member,
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        self.run(etcdctl(&["member", "remove", &format!("{:x}", member.id)]), on_line).await
    }
}
