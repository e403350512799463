//! A node as a runc container.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{Node, Run, cgroups, files, network, paths};

/// Apart from other containers' records, and gone after a reboot as the containers are.
const RECORDS: &str = "/run/kubewright-lab";

/// All but those that reach the host's clock, modules, limits and hardware.
const CAPABILITIES: &str = "AUDIT_WRITE BPF CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL \
    LEASE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG \
    SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_NICE SYS_PTRACE SYS_TTY_CONFIG";

pub fn command() -> Command {
    let mut runc = Command::new("runc");
    runc.args(["--root", RECORDS]);
    runc
}

pub fn start(node: Node) -> Result<()> {
    files::write(&node.folder().join("config.json"), specification(node).to_string())?;
    let log = paths::logs().join(format!("{node}.console"));
    // The container inherits these streams, so a pipe would never close.
    let console = files::append(&log)?;
    let mut runc = command();
    runc.args(["run", "--detach", "--bundle"]).arg(node.folder()).arg(node.id());
    let status = runc.stdin(Stdio::null()).stdout(console.try_clone()?).stderr(console).status()?;
    ensure!(
        status.success(),
        "runc cannot start {node}: {}",
        String::from_utf8_lossy(&files::read(&log)?)
    );
    Ok(())
}

pub fn is_running(node: Node) -> bool {
    let state = Path::new(RECORDS)
        .join(node.id())
        .exists()
        .then(|| command().arg("state").arg(node.id()).checked());
    let state = state.and_then(|text| serde_json::from_str::<Value>(&text.ok()?).ok());
    state.is_some_and(|state| state["status"] == "running")
}

pub fn remove(node: Node) -> Result<()> {
    cgroups::remove(&node.id())?;
    files::remove(&Path::new(RECORDS).join(node.id()))
}

pub fn remove_all() -> Result<()> {
    cgroups::remove(paths::PREFIX)?;
    files::remove(Path::new(RECORDS))
}

fn specification(node: Node) -> Value {
    let capabilities: Vec<_> =
        CAPABILITIES.split_whitespace().map(|name| format!("CAP_{name}")).collect();
    let mount = |at: &str, kind: &str, options: &[&str]| json!({"destination": at, "type": kind, "source": kind, "options": options});
    let mut namespaces =
        ["pid", "ipc", "uts", "mount", "cgroup"].map(|kind| json!({"type": kind})).to_vec();
    namespaces.push(json!({"type": "network", "path": network::namespace_file(&node.id())}));
    json!({
        "ociVersion": "1.0.2",
        "hostname": crate::node::FIRST_HOSTNAME,
        "root": {"path": node.root()},
        "mounts": [
            mount("/proc", "proc", &[]),
            mount("/dev", "tmpfs", &["mode=755"]),
            mount("/dev/pts", "devpts", &["newinstance", "ptmxmode=0666", "mode=0620", "gid=5"]),
            mount("/dev/shm", "tmpfs", &[]),
            mount("/sys", "sysfs", &["ro"]),
            mount("/sys/fs/cgroup", "cgroup", &["rw"]),
            mount("/run", "tmpfs", &["mode=755"]),
        ],
        "process": {
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "args": ["/bin/sh", "-c", include_str!("../files/boot.sh")],
            "env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "container=runc"],
            "capabilities": {"bounding": capabilities, "effective": capabilities, "permitted": capabilities},
        },
        "linux": {
            // Relative, so that limits on whoever starts the lab hold for its nodes too.
            "cgroupsPath": node.id(),
            "namespaces": namespaces,
            "devices": [{"path": "/dev/kmsg", "type": "c", "major": 1, "minor": 11, "fileMode": 0o644}],
            // Privileged pods ask for every device.
            "resources": {"devices": [{"allow": true, "access": "rwm"}]},
            "readonlyPaths": ["/proc/sysrq-trigger"],
            "seccomp": {
                "defaultAction": "SCMP_ACT_ALLOW",
                "syscalls": [{"names": ["swapon", "swapoff", "kexec_load", "kexec_file_load"], "action": "SCMP_ACT_ERRNO"}],
            },
        },
    })
}
