//! Read-only probes of a node that the doctor can ask for, and their answers.

use std::{collections::BTreeMap, net::Ipv4Addr};

/// Each variant says what its script prints. None prints a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    /// `Key=value` lines of `systemctl show`, or the same made from an init script's status.
    UnitState { unit: String },
    /// What the unit has said since it was last started; if it is running, only in the last minute.
    /// Nothing without systemd.
    Journal { unit: String },
    /// The end of the newest log of the pods in kube-system whose names start with `pod`.
    PodLog { pod: String },
    /// `PID NAME UNIT` for each process of kubeadm, containerd, haproxy and keepalived that is at work
    /// outside containers, except those that the daemon's own service is running.
    Processes,
    /// `PID NAME`, only `PID` if that process is dead, or nothing if there is no file.
    PidFile { path: String },
    /// `OWNER MODE PATH` for the path and each directory above it, or nothing if it is absent.
    Ownership { path: String },
    /// `NAME=VALUE` for the sysctls that matter, leaving out those that do not exist.
    Sysctls,
    /// `SOURCE TARGET TYPE` for each mounted filesystem that /etc/fstab has only in a comment.
    CommentedMounts,
    /// Of a folder that this data is to move to: `real PATH` with links resolved, `disk MOUNT TYPE OPTIONS`,
    /// `free MB`, and `size MB` for the data if that is quick to tell. For what is amiss: `file PATH` in its way,
    /// `holds PATH`, `unmounted MOUNT` from /etc/fstab, `unlisted MOUNT` if nothing mounts it at boot, `no-ftype MOUNT`.
    DataDir { kind: crate::DataKind, folder: String },
    /// `locked PID NAME`, `interrupted FILE` and `held PACKAGE`.
    PackageDatabase,
    /// `source FILE URI` for each enabled source, without credentials, and `proxy` if there is one.
    /// For what is wrong with them: `no-index URI`, `no-key PATH`, `expired-key PATH` and
    /// `expired-release FILE DATE`.
    PackageSources,
    /// `conntrack` if it is installed, `socket PATH` for each container runtime that listens,
    /// `noexec PATH`, `requiretty FILE:LINE`, `sessions FILE:LINE` for a low MaxSessions, and
    /// `open MODE PATH` for what keeps sshd from reading an authorized_keys.
    Surroundings,
    /// The lines of the audit log in which SELinux has lately denied something to the cluster's programs.
    SelinuxDenials,
    /// `plugin STATUS` for CRI if containerd answers, `KEY = VALUE` for chosen settings, and `error TEXT`.
    Containerd,
    /// `NAMESPACE IMAGE`.
    Images,
    /// Chosen `key: value` lines of the kubelet's configuration, with its flags applied, or nothing if it has none.
    /// For its resolver file, `nameserver ADDRESS in PATH` or `missing PATH`.
    KubeletConfig,
    /// `image NAME` and `flag --NAME=VALUE` for chosen parts of the static pods.
    Manifests,
    /// `PATH LINE` for each manifest that the kubelet cannot read, with what it says of it.
    ManifestErrors,
    /// The filter table, as `iptables -S` prints it.
    FilterRules,
    /// `now SECONDS`, `certificate PATH DER`, and `trusts KUBECONFIG DER`, with DER in base64.
    Certificates,
    /// `bind ADDRESS`, `server ADDRESS`, `named NAME ADDRESS`, and `error TEXT` if the configuration is invalid.
    Haproxy,
    /// `interface`, `virtual_router_id`, `script` and `password DIGEST` from the configuration. From
    /// the journal, `check LINE` on the script's latest result and `said LINE` for the last seconds.
    Keepalived,
    /// Parsed by [`Vrrp`](crate::Vrrp).
    Vrrp,
    /// What a build would disturb: `config PATH` for a balancer's own configuration, `setting PATH: LINE`
    /// for its main lines, `running UNIT` for that balancer, and `workload TEXT` for anything else.
    InUse,
    /// `config FILE` for the one in use, `type NAME` for what it calls, and `plugin PATH`.
    Cni,
    /// `proxy` if the running kubelet has an HTTPS proxy, and `except LIST` for its NO_PROXY.
    KubeletProxy,
    /// `NAME|NODE|REASON|MESSAGE` for each pod in kube-system that is not ready, asked of `server`.
    SystemPods { server: String },
    /// The lines of `server`'s metrics that count requests for deprecated API versions.
    DeprecatedApis { server: String },
    /// `unsynchronised` if chrony runs and follows no source, with `source LINE` for each that it tries.
    Clock,
    /// A line for each [`EtcdMember`](crate::EtcdMember), asked of this node's etcd.
    EtcdMembers,
    /// `"Name" : value` lines on this node's etcd, which answers even without a quorum.
    EtcdStatus,
    /// Parsed by [`EtcdSpace`](crate::EtcdSpace).
    EtcdSpace,
    /// `running NAME` or `stopped NAME` for each timer, `failed NAME RESULT` and `said NAME LINE` if its last run
    /// failed, and `snapshot BYTES FILE`. Parsed by [`TimerReport`](crate::TimerReport).
    Timers,
    /// Why systemd would never start a timer with this calendar expression, or nothing.
    Calendar { expression: String },
    /// The hardware address that answers ARP for `address`, or nothing.
    AddressHolder { address: Ipv4Addr },
    /// `open`, `refused`, `unreachable` or `timeout`.
    Connect { host: String, port: u16 },
    /// Described on its own type.
    Salt(crate::SaltProbe),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    Observed(String),
    /// Why the probe could not be run.
    Unavailable(String),
    /// The probe ran into its time limit. Asking again may help.
    Late,
}

/// By node name. A probe that is absent has not been collected.
pub type Evidence = BTreeMap<(String, Probe), Observation>;
