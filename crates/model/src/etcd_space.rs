//! How much of its quota an etcd member has used.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// etcd's own, without `--quota-backend-bytes`.
const DEFAULT_QUOTA: u64 = 2 << 30;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EtcdSpace {
    /// Of its file, which is what counts against the quota.
    pub bytes: u64,
    /// What would be left after defragmenting.
    pub bytes_in_use: u64,
    pub quota_bytes: u64,
    /// Some member has raised the NOSPACE alarm, so none takes a write.
    pub alarm: bool,
    pub leader: bool,
    #[serde(skip)]
    pub revision: u64,
    #[serde(skip)]
    pub folder: String,
}

impl EtcdSpace {
    /// From what [`Probe::EtcdSpace`](crate::Probe::EtcdSpace) printed.
    pub fn parse(text: &str) -> Option<Self> {
        let last = |tag: &str| text.lines().rev().find_map(|line| line.strip_prefix(tag));
        let reply: Value =
            serde_json::from_str(text.lines().find(|it| it.starts_with('['))?).ok()?;
        let status = &reply[0]["Status"];
        let quota = last("quota ").and_then(|bytes| bytes.trim().parse().ok());
        Some(Self {
            bytes: status["dbSize"].as_u64()?,
            bytes_in_use: status["dbSizeInUse"].as_u64()?,
            quota_bytes: quota.filter(|bytes| *bytes > 0).unwrap_or(DEFAULT_QUOTA),
            alarm: status["errors"].to_string().contains("NOSPACE"),
            leader: status["leader"] == status["header"]["member_id"],
            revision: status["header"]["revision"].as_u64()?,
            folder: last("folder ").unwrap_or("/var/lib/etcd").to_owned(),
        })
    }

    pub fn percent(&self) -> u64 {
        self.bytes * 100 / self.quota_bytes.max(1)
    }

    pub fn is_nearly_full(&self) -> bool {
        self.percent() >= 80
    }
}

impl std::fmt::Display for EtcdSpace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [size, quota, used] = [self.bytes, self.quota_bytes, self.bytes_in_use].map(megabytes);
        write!(f, "{size} MB of a quota of {quota} MB ({}%), {used} MB in use", self.percent())
    }
}

/// Rounded up, so that nothing shows as zero.
pub fn megabytes(bytes: u64) -> u64 {
    bytes.div_ceil(1 << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: &str = r#"[{"Endpoint":"127.0.0.1:2379","Status":{"header":{"cluster_id":14841639068965178418,"member_id":10276657743932975437,"revision":4,"raft_term":2},"version":"3.5.16","dbSize":1224704,"leader":10276657743932975437,"raftIndex":12,"raftTerm":2,"raftAppliedIndex":12,"errors":["memberID:10276657743932975437 alarm:NOSPACE "],"dbSizeInUse":819200}}]"#;

    #[test]
    fn the_quota_is_the_flags_or_etcds_own() {
        let space = EtcdSpace::parse(&format!("folder /data/etcd\nquota 1048576\n{FULL}")).unwrap();
        assert!(space.alarm && space.leader && space.is_nearly_full());
        assert_eq!((space.folder.as_str(), space.revision), ("/data/etcd", 4));
        assert_eq!(space.to_string(), "2 MB of a quota of 1 MB (116%), 1 MB in use");
        let follower = FULL.replace("437,\"raftIndex", "438,\"raftIndex").replace("NOSPACE", "");
        let space = EtcdSpace::parse(&format!("quota 0\n{follower}")).unwrap();
        assert_eq!((space.alarm, space.leader, space.quota_bytes), (false, false, 2 << 30));
    }
}
