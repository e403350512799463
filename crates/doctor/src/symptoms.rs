//! Log lines that name no single cause: those that several share, and those that mean nothing.

use kubewright_model::{FindingId, ids::finding::*};

/// A pattern, and the causes that can be behind it, likeliest first.
pub const SHARED: &[(&str, &[FindingId])] = &[
    (
        "unknown service runtime.v1 | api is not implemented",
        &[CONTAINERD_CRI_DISABLED, CONTAINERD_CRI_CONFIG_INVALID, CONTAINERD_TOO_OLD],
    ),
    (
        "container runtime is not running | could not connect to the container runtime",
        &[CONTAINERD_NOT_RUNNING, CONTAINERD_CRI_DISABLED, CONTAINERD_CRI_CONFIG_INVALID],
    ),
    (
        "kubelet is not healthy | kubelet isnt running or healthy | 10248/healthz",
        &[SWAP_ENABLED, CGROUP_DRIVER_MISMATCH, CGROUP_V1_UNSUPPORTED, CONTAINERD_NOT_RUNNING],
    ),
    (
        "wait-control-plane | couldnt initialize a kubernetes cluster | could not initialize a kubernetes cluster | initial timeout of 40s | api server is not healthy | kube-apiserver is not healthy",
        &[
            SANDBOX_IMAGE_UNAVAILABLE,
            VIP_NOT_HELD,
            CGROUP_DRIVER_MISMATCH,
            ADVERTISE_ADDRESS_NOT_LOCAL,
            SWAP_ENABLED,
            RESOLV_CONF_MISSING,
        ],
    ),
    ("sandboxchanged | pod sandbox changed", &[CGROUP_DRIVER_MISMATCH]),
    ("port 2379 is in use | port 2380 is in use", &[ETCD_STALE_DATA_DIR, LEFTOVER_KUBEADM_STATE]),
    (
        "port & is in use | bind: address already in use",
        &[LEFTOVER_KUBEADM_STATE, ORPHANED_CONTROL_PLANE_PROCESS, PORT_IN_USE],
    ),
    (
        "listen & address already in use",
        &[ORPHANED_CONTROL_PLANE_PROCESS, PORT_IN_USE, HAPROXY_PORT_TAKEN],
    ),
    ("cannot bind socket", &[HAPROXY_PORT_TAKEN, HAPROXY_BIND_NONLOCAL, HAPROXY_SELINUX_PORT]),
    (
        "signed by unknown authority | crypto/rsa: verification error",
        &[STALE_KUBECONFIG, STALE_KUBELET_PKI, REGISTRY_CA_UNTRUSTED, CLUSTER_CA_CHANGED],
    ),
    (
        "certificate has expired | is not yet valid",
        &[CLOCK_SKEW, CONTROL_PLANE_CERT_EXPIRED, KUBELET_CLIENT_CERT_EXPIRED],
    ),
    ("you must be logged in to the server", &[CONTROL_PLANE_CERT_EXPIRED, STALE_KUBECONFIG]),
    ("release file & expired | not valid yet", &[CLOCK_SKEW, APT_RELEASE_EXPIRED]),
    ("is not signed | gpg error", &[APT_KEY_MISSING, APT_KEY_EXPIRED]),
    (
        "does not have a release file | failed to download metadata | repomd.xml",
        &[ONLINE_REPO_IN_AIRGAP, OFFLINE_REPO_INDEX_MISSING, APT_CDROM_SOURCE],
    ),
    (
        "unable to locate package | no package | held broken packages",
        &[REPO_MISSING_DEPENDENCY, PACKAGE_VERSION_NOT_IN_REPO, PACKAGES_HELD],
    ),
    (
        "failed to pull | errimagepull | imagepullbackoff | [error imagepull]",
        &[REGISTRY_UNREACHABLE, IMAGES_WRONG_NAMESPACE],
    ),
    ("pull & coredns", &[COREDNS_IMAGE_PATH]),
    ("pull & /pause", &[SANDBOX_IMAGE_UNAVAILABLE]),
    (
        "no route to host | i/o timeout | connection timed out & !/v2/ & !ssh:",
        &[API_PORT_FIREWALLED, VIP_NOT_HELD],
    ),
    (
        "couldnt validate the identity of the api server | failed to request cluster",
        &[API_PORT_FIREWALLED, TOKEN_EXPIRED, VIP_NOT_HELD, PROXY_INTERCEPTS_CLUSTER_TRAFFIC],
    ),
    (
        ":6443 | :16443 | :8443 & refused | : eof | connection reset",
        &[HAPROXY_BACKENDS_DOWN, CONTROL_PLANE_POD_DOWN, SERVICE_STOPPED],
    ),
    ("tls handshake timeout", &[MTU_MISMATCH, PROXY_INTERCEPTS_CLUSTER_TRAFFIC, ETCD_QUORUM_LOST]),
    (
        "etcdserver: request timed out | is starting a new election | [-]etcd failed",
        &[ETCD_QUORUM_LOST, ETCD_STALE_MEMBER],
    ),
    (
        "check-etcd | control-plane-join/etcd | etcd-join | error syncing endpoints with etc",
        &[ETCD_STALE_MEMBER, ETCD_LEARNER_NOT_SYNCING, ETCD_CONCURRENT_JOIN],
    ),
    ("download-certs & error", &[UPLOADED_CERTS_EXPIRED, CERTIFICATE_KEY_WRONG]),
    (
        "already running | pid file exists | left-over process",
        &[STALE_PID_FILE, KEEPALIVED_ORPHAN_PROCESS],
    ),
    ("salt-minion & dead but", &[SALT_MASTER_KEY_CHANGED, SALT_CRYPTO_LIBRARY_BROKEN]),
    ("invalid passwd | bogus vrrp | vrid", &[VRID_CLASH, VRRP_AUTH_MISMATCH]),
    (
        "receive advertisement timeout | entering master state | transition to master state",
        &[VRRP_ADVERTS_BLOCKED],
    ),
    ("vrrp_script & failed", &[KEEPALIVED_SCRIPT_NOT_FOUND, HAPROXY_BACKENDS_DOWN]),
    ("is down, reason: layer", &[HAPROXY_BACKENDS_DOWN]),
    ("failed to find plugin", &[CNI_PLUGINS_MISSING, CNI_BIN_DIR_MISMATCH]),
    ("bridge-nf-call", &[BR_NETFILTER_NOT_LOADED, BRIDGE_NF_CALL_OFF]),
    ("flannel/subnet.env: no such file", &[POD_CIDR_NOT_ASSIGNED, BR_NETFILTER_NOT_LOADED]),
    ("permission denied & /tmp | : ./ | cant exec | bad interpreter", &[TMP_NOEXEC]),
    ("product_uuid | machine-id | systemuuid", &[DUPLICATE_MACHINE_IDENTITY]),
    ("http_proxy | https_proxy | no_proxy", &[PROXY_INTERCEPTS_CLUSTER_TRAFFIC]),
    ("keepalived & script", &[KEEPALIVED_SCRIPT_NOT_FOUND, KEEPALIVED_SCRIPT_INSECURE]),
    ("lower prio | higher prio | forcing new election", &[VRRP_ADVERTS_BLOCKED, VRID_CLASH]),
    ("too many learner | learner member", &[ETCD_CONCURRENT_JOIN, ETCD_LEARNER_NOT_SYNCING]),
    (
        "minions public key | public keys did not match",
        &[SALT_MINION_KEY_REJECTED, SALT_MINION_KEY_DENIED],
    ),
    (
        "minion did not return | no minions matched",
        &[SALT_MINION_KEY_PENDING, SALT_MASTER_KEY_CHANGED, SALT_MASTER_UNRESOLVABLE],
    ),
    ("coredns & crashloopbackoff", &[COREDNS_FORWARD_LOOP]),
    ("failed to get config map: unauthorized", &[TOKEN_EXPIRED, CLOCK_SKEW]),
    ("failure loading certificate for ca & no such file", &[UPLOADED_CERTS_EXPIRED]),
    ("discovery token ca certificate hash", &[CA_HASH_MISMATCH]),
    (
        "ignoring received advertis | dropping received vrrp packet",
        &[VRID_CLASH, VRRP_AUTH_MISMATCH],
    ),
    ("fault state & interface", &[KEEPALIVED_WRONG_INTERFACE]),
    ("firewalld is active", &[API_PORT_FIREWALLED]),
    ("failed to update apt cache", &[ONLINE_REPO_IN_AIRGAP, APT_CDROM_SOURCE, APT_KEY_MISSING]),
    ("read-only file system", &[FSTAB_MOUNT_COMMENTED]),
    ("host key verification failed", &[SSH_HOST_KEY_CHANGED, SSH_HOST_KEY_UNKNOWN]),
    ("permission denied (publickey", &[SSH_AUTHORIZED_KEYS_PERMISSIONS]),
    ("_exchange_identification & closed | reset", &[SSH_MAX_SESSIONS]),
    (
        "invalid master key | master key has changed | public key did not authenticate",
        &[SALT_MASTER_KEY_CHANGED, SALT_MASTER_KEY_CACHE_CORRUPT],
    ),
    (
        "error while bringing up minion | unable to sign_in | attempt to authenticate with the salt master failed",
        &[SALT_MASTER_KEY_CHANGED, SALT_MINION_KEY_PENDING, SALT_MASTER_UNRESOLVABLE],
    ),
];

/// A pattern, and when it is nothing to worry about.
pub const HARMLESS: &[(&str, &str)] = &[
    (
        "/var/lib/kubelet/config.yaml & no such file",
        "The kubelet restarts until init or join writes its configuration. It matters only on a node that has joined.",
    ),
    (
        "failed to load plugin | skip loading plugin | skip plugin | could not use snapshotter & devmapper | aufs | btrfs | zfs | blockfile | erofs | tracing | otlp & !.cri",
        "containerd lists the plugins that it will not use. It matters only for overlayfs and cri.",
    ),
    (
        "cni plugin not initialized | no network config found in | cni config uninitialized | no networks found in",
        "There is no pod network yet. It matters only if it goes on after one is installed.",
    ),
    (
        "download is performed unsandboxed | cant drop privileges for downloading",
        "apt read a local file as root, and carried on.",
    ),
    (
        "keepalived_script for script execution does not exist | script_security not enabled",
        "keepalived suggests running its scripts more strictly, and runs them all the same.",
    ),
];
