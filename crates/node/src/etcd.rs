//! A control plane's own etcd member, reached without the Kubernetes API.

use std::{io::Write, time::Duration};

use kubewright_model::{EtcdMember, Failure, failure};

use crate::{Machine, OnLine, Script};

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

    /// Less than health: a member whose database is full still gives current answers.
    pub async fn etcd_has_quorum(&self) -> Result<bool, Failure> {
        self.test(etcdctl(&["get", "health"])).await
    }

    pub async fn etcd_members(&self) -> Result<Vec<EtcdMember>, Failure> {
        let listing = self.read(etcdctl(&["member", "list"])).await?;
        let unreadable = |line| failure!("etcd's member list is unreadable: {line}");
        listing
            .lines()
            .map(|line| EtcdMember::parse(line).ok_or_else(|| unreadable(line)))
            .collect()
    }

    /// Each member, and whether it answers this node as part of a quorum.
    pub async fn etcd_health(&self) -> Result<Vec<(EtcdMember, bool)>, Failure> {
        let script = etcdctl(&["endpoint", "health", "--cluster"]);
        let (members, reply) = tokio::try_join!(self.etcd_members(), self.ask(&script))?;
        // Which of the two streams has the verdicts depends on etcd's version.
        let said = reply.stdout + &reply.stderr;
        let with_health = |member: EtcdMember| {
            let healthy = !member.client_url.is_empty()
                && said.contains(&format!("{} is healthy", member.client_url));
            (member, healthy)
        };
        Ok(members.into_iter().map(with_health).collect())
    }

    /// Why a snapshot would fill etcd's own disk, if it would.
    pub async fn lack_of_room_for_snapshot(&self) -> Result<Option<String>, Failure> {
        let size = self.bytes_in("/var/lib/etcd/member/snap/db").await?;
        self.lack_of_room(&[("/var/lib/etcd", size)]).await
    }

    /// It passes through etcd's data folder, the only place that its container can write to.
    pub async fn etcd_snapshot(
        &self,
        into: &mut (dyn Write + Send),
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        const PATH: &str = "/var/lib/etcd/kubewright-snapshot.db";
        let save = etcdctl(&["--command-timeout=30m", "snapshot", "save", PATH])
            .named("etcdctl snapshot save");
        let fetched = async {
            self.run_job(save, Duration::from_secs(1800), &|line| {
                if !line.starts_with('{') {
                    on_line(line)
                }
            })
            .await?;
            self.download(Script::command(["cat", PATH]), into).await
        }
        .await;
        let removed = self.run(Script::new(r#"rm -f "$1" "$1.part""#).arg(PATH), on_line).await;
        fetched.and(removed)
    }

    pub async fn remove_etcd_member(
        &self,
        member: &EtcdMember,
        on_line: OnLine<'_>,
    ) -> Result<(), Failure> {
        self.run(etcdctl(&["member", "remove", &member.id]), on_line).await
    }
}
