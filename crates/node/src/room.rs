//! Whether a node's filesystems can take what is about to be written.

use std::collections::BTreeMap;

use kubewright_model::Failure;

use crate::{Machine, Script};

/// Left free for etcd and the logs, which go on writing.
const SPARE_MB: u64 = 64;

/// Prints `FREE_MB MOUNT` for each path, or for the nearest folder above it that exists.
const FREE: &str = r#"for path; do
    until [ -e "$path" ]; do path=$(dirname "$path"); done
    df --block-size=1M --output=avail,target "$path" | tail -n 1
done"#;

/// `report` has a line for each of `needs`.
fn shortfall(report: &str, needs: &[(&str, u64)]) -> Option<String> {
    let mut mounts: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for (line, (_, bytes)) in report.lines().zip(needs) {
        let (free, mount) = line.trim().split_once(' ')?;
        mounts.entry(mount).or_insert((free.parse().ok()?, SPARE_MB)).1 += bytes.div_ceil(1 << 20);
    }
    let (mount, (free, needed)) = mounts.into_iter().find(|(_, (free, needed))| free < needed)?;
    Some(format!("the filesystem at {mount} has {free} MB free, and needs {needed} MB"))
}

impl Machine {
    /// Names a filesystem that is too full for so many more bytes under each path.
    pub async fn lack_of_room(&self, needs: &[(&str, u64)]) -> Result<Option<String>, Failure> {
        let script = Script::new(FREE).args(needs.iter().map(|(path, _)| path));
        Ok(shortfall(&self.read(script.named("df")).await?, needs))
    }

    /// On the filesystem that has this path, or would have it.
    pub async fn free_mb(&self, path: &str) -> Result<u64, Failure> {
        let report = self.read(Script::new(FREE).arg(path).named("df")).await?;
        Ok(report.split_whitespace().next().and_then(|free| free.parse().ok()).unwrap_or_default())
    }

    /// Of a file or a folder; zero if there is none.
    pub async fn bytes_in(&self, path: &str) -> Result<u64, Failure> {
        let du = Script::new(r#"du -sbDx "$1" 2>/dev/null | cut -f 1"#).arg(path);
        Ok(self.read(du).await?.trim().parse().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn needs_on_one_filesystem_add_up() {
        let needs = [("/var/lib/etcd", 200 << 20), ("/var/lib/kubewright", 200 << 20)];
        assert_eq!(shortfall(" 300 /data\n 300 /\n", &needs), None);
        let said = shortfall(" 300 /\n 300 /\n", &needs).unwrap();
        assert_eq!(said, "the filesystem at / has 300 MB free, and needs 464 MB");
    }
}
