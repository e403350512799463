//! The folder that holds the nodes' disks. In memory, dpkg and etcd never wait for a disk, and `down` is instant.

use anyhow::Result;

use crate::{Run, files, paths};

/// Five built nodes take about half of this.
const MEMORY_NEEDED_GB: u64 = 16;

fn available_gb(meminfo: &str) -> Option<u64> {
    let line = meminfo.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? >> 20)
}

pub(crate) fn create() -> Result<()> {
    let state = paths::state();
    files::create_dir(&state)?;
    let available = available_gb(&std::fs::read_to_string("/proc/meminfo")?).unwrap_or(0);
    if !paths::state_was_chosen() && available >= MEMORY_NEEDED_GB {
        // The size is only what the nodes see: kubelet evicts pods from a disk that looks nearly full.
        run!("mount -t tmpfs -o size=40g kubewright-lab {state}")?;
    }
    // The nodes' disks hold setuid programs, which are not for this machine's other users.
    files::set_mode(&state, 0o700)
}

pub(crate) fn remove() -> Result<()> {
    let state = paths::state();
    if command!("mountpoint --quiet {state}").captured()?.succeeded() {
        run!("umount --lazy {state}")?;
    }
    files::remove(&state)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_available_memory_and_not_the_total() {
        assert_eq!(available_gb("MemTotal: 33554432 kB\nMemAvailable:    4194304 kB\n"), Some(4));
    }
}
