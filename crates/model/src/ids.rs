//! The ids of steps and findings. Code names them by these constants, so a misspelt one does not compile.
//!
//! An id that only one file names is declared in that file instead.

use std::{collections::BTreeSet, fmt};

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize};

/// A journal may hold ids that this release does not know. Each is leaked once.
fn intern(text: String) -> &'static str {
    static SEEN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut seen = SEEN.lock();
    let id = seen.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    seen.insert(id);
    id
}

macro_rules! ids {
    ($type:ident in $module:ident { $($name:ident $text:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $type(&'static str);

        impl $type {
            pub const fn new(text: &'static str) -> Self {
                Self(text)
            }

            pub fn as_str(self) -> &'static str {
                self.0
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.0)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer).map(intern).map(Self)
            }
        }

        pub mod $module {
            $(pub const $name: super::$type = super::$type($text);)+
        }
    };
}

ids! {
    StepId in step {
        CONNECT "connect", CLAIM "claim", UNFINISHED "unfinished", LOGIN_KEY "login-key", NODE_KEY "node-key",
        ROOT_KEYS "root-keys", SSHD "sshd", SSH_CONFIG "ssh-config", SALT_ID "salt-id", HOSTS "hosts",
        HOSTNAME "hostname", SWAP "swap", MODULES "modules", SYSCTLS "sysctls", RESOLVER "resolver", ROUTES "routes",
        DATA_DIRS "data-dirs", MOVE_DATA "move-data", FINISH_MOVE "finish-move", FETCH_UPDATES "fetch-updates",
        UPDATE "update", REBOOT "reboot", PODS "pods", WORKLOADS "workloads",
        REPOS "repos", ARCHIVES "archives", PACKAGES "packages", TIME "time", CONTAINERD "containerd",
        IMAGES "images", KUBELET "kubelet", HAPROXY "haproxy", KEEPALIVED "keepalived", VIP "vip",
        INIT "init", ETCD_ROOM "etcd-room", JOIN "join", KUBECONFIG "kubeconfig", LABELS "labels", COREDNS "coredns",
        CNI "cni", POD_ROUTES "pod-routes", REVOKE "revoke", READY "ready", ETCD "etcd", API "api", STANDBY "standby",
        EXTRA_MODULES "extra-modules",
        TIMERS "timers", SNAPSHOTS "snapshots", FETCH "fetch", COMPACT "compact", DEFRAGMENT "defragment", DISARM "disarm",
        LOADED_IMAGES "loaded-images", IMAGE_KEEPER "image-keeper", LOAD_IMAGES "load-images",
        REMOVE_IMAGES "remove-images",
        ADDONS "addons", OWN_ADDONS "own-addons",
        RESTORED "restored", DNS_SPREAD "dns-spread", POD_NETWORK "pod-network", DNS "dns", OLD_SOURCES "old-sources",
        KUBE_PROXY "kube-proxy", JOIN_SCRIPTS "join-scripts", SALT_MASTER "salt-master", SALT_MINION "salt-minion",
        SALT_KEY "salt-key", SALT_PING "salt-ping", BACKUP "backup", RENEW "renew", SERVING "serving",
        KUBELET_CERTIFICATE "kubelet-certificate", DRAIN "drain", BALANCER "balancer", ETCD_MEMBER "etcd-member",
        CONTROL_PLANE "control-plane", KUBELET_SETTINGS "kubelet-settings", STORED_SETTINGS "stored-settings",
        PROXY_SETTINGS "proxy-settings", OLD_PROXY "old-proxy", UNAPPLIED "unapplied", ADD_KEY "add-key",
        USE_KEY "use-key", SECRETS "secrets", APPROVER "approver", SERVING_CERTIFICATE "serving-certificate",
        SALVAGE "salvage", LEAVE "leave", RELEASE "release", NODE "node", REHEARSE "rehearse", SET_ASIDE "set-aside",
        FILES "files", WAKE "wake", HAND_EDITS "hand-edits", NEW_KUBEADM "new-kubeadm", UPGRADE "upgrade",
        NEW_KUBELET "new-kubelet", UNCORDON "uncordon", VERSIONS "versions", REMEDY "remedy",
        FIREWALL "firewall", PORTS "ports", LINKS "links", RESTARTS "restarts", ETCD_PATCH "etcd-patch",
        OLD_CONTAINERD "old-containerd", NEW_CONTAINERD "new-containerd", RUNTIME_SUPPLY "runtime-supply",
    }
}

ids! {
    FindingId in finding {
        PROCESS_FROZEN "process-frozen", DISK_UNUSABLE "disk-unusable", RUNTIME_BROKEN "runtime-broken",
        KUBELET_UNHEALTHY "kubelet-unhealthy", ETCD_MEMBER_UNHEALTHY "etcd-member-unhealthy",
        API_SERVER_UNHEALTHY "api-server-unhealthy", HAPROXY_NOT_FORWARDING "haproxy-not-forwarding",
        KUBELET_CUT_OFF "kubelet-cut-off", WRITES_FAIL "writes-fail", PERMISSION_MISSING "permission-missing",
        SERVICE_ACCOUNT_KEYS_DIFFER "service-account-keys-differ", WEBHOOK_UNAVAILABLE "webhook-unavailable",
        PODS_REFUSED "pods-refused", API_SERVICE_UNAVAILABLE "api-service-unavailable",
        CONTROLLER_MANAGER_NOT_WORKING "controller-manager-not-working",
        SCHEDULER_NOT_WORKING "scheduler-not-working", NO_ROOM_FOR_PODS "no-room-for-pods",
        KUBELET_UNREACHABLE "kubelet-unreachable", CNI_FAILING "cni-failing", POD_NOT_STARTING "pod-not-starting",
        FORWARDING_BLOCKED "forwarding-blocked", POD_NETWORK_BROKEN "pod-network-broken",
        KUBE_PROXY_MISSING "kube-proxy-missing", KUBE_PROXY_UNHEALTHY "kube-proxy-unhealthy",
        SERVICES_BROKEN "services-broken", COREDNS_MISSING "coredns-missing",
        COREDNS_NOT_ANSWERING "coredns-not-answering", KUBELET_DNS_WRONG "kubelet-dns-wrong",
        DNS_UNREACHABLE "dns-unreachable", STATIC_POD_MANIFEST_INVALID "static-pod-manifest-invalid",
        ETCD_TWO_MEMBERS "etcd-two-members",
        ADDON_FAILED "addon-failed", NETWORK_POLICY_NOT_ENFORCED "network-policy-not-enforced",
        ADOPTION_DROPS_SETTINGS "adoption-drops-settings", ADVERTISE_ADDRESS_NOT_LOCAL "advertise-address-not-local",
        API_PORT_FIREWALLED "api-port-firewalled", APT_CDROM_SOURCE "apt-cdrom-source",
        APT_KEY_EXPIRED "apt-key-expired", APT_KEY_MISSING "apt-key-missing",
        APT_RELEASE_EXPIRED "apt-release-expired", BR_NETFILTER_NOT_LOADED "br-netfilter-not-loaded",
        BRIDGE_NF_CALL_OFF "bridge-nf-call-off", BUILT_ELSEWHERE "built-elsewhere",
        CA_HASH_MISMATCH "ca-hash-mismatch", CALICO_WRONG_INTERFACE "calico-wrong-interface",
        CANNOT_ADOPT "cannot-adopt", CERTIFICATE_KEY_WRONG "certificate-key-wrong",
        CGROUP_DRIVER_MISMATCH "cgroup-driver-mismatch", CGROUP_V1_UNSUPPORTED "cgroup-v1-unsupported",
        CHANGE_ROLLED_BACK "change-rolled-back",
        CIDR_OVERLAP "cidr-overlap", CLOCK_SKEW "clock-skew", CLUSTER_CA_CHANGED "cluster-ca-changed",
        CLUSTER_LOCKED "cluster-locked", CLUSTER_SETTINGS_DIFFER "cluster-settings-differ",
        CLUSTER_VERSION_DIFFERS "cluster-version-differs", CNI_BIN_DIR_MISMATCH "cni-bin-dir-mismatch",
        CNI_NOT_CONFIGURED "cni-not-configured", CNI_PLUGINS_MISSING "cni-plugins-missing",
        COMMAND_HANGS "command-hangs", COMPONENT_FLAG_INVALID "component-flag-invalid",
        COMPONENT_VERSIONS_DIFFER "component-versions-differ",
        CONTAINERD_CRI_CONFIG_INVALID "containerd-cri-config-invalid",
        CONTAINERD_CRI_DISABLED "containerd-cri-disabled", CONTAINERD_NOT_RUNNING "containerd-not-running",
        CONTAINERD_RUNC_CONFLICT "containerd-runc-conflict", CONTAINERD_TOO_OLD "containerd-too-old",
        CONTROL_PLANE_CERT_EXPIRED "control-plane-cert-expired", CONTROL_PLANE_LOST "control-plane-lost",
        CONTROL_PLANE_POD_DOWN "control-plane-pod-down", COREDNS_FORWARD_LOOP "coredns-forward-loop",
        COREDNS_IMAGE_PATH "coredns-image-path", DISK_PRESSURE "disk-pressure", DRAIN_BLOCKED "drain-blocked",
        DATA_DISK_MISSING "data-disk-missing", ROLLOUT_HALTED "rollout-halted",
        UPDATES_UNAVAILABLE "updates-unavailable",
        DRAIN_WOULD_LOSE_PODS "drain-would-lose-pods", DUPLICATE_MACHINE_IDENTITY "duplicate-machine-identity",
        DUPLICATE_NODE_NAME "duplicate-node-name", ENDPOINT_UNREACHABLE "endpoint-unreachable",
        ETCD_CONCURRENT_JOIN "etcd-concurrent-join", ETCD_LEARNER_NOT_SYNCING "etcd-learner-not-syncing",
        ETCD_NOT_WHOLE "etcd-not-whole", ETCD_QUORUM_LOST "etcd-quorum-lost",
        ETCD_QUOTA_EXCEEDED "etcd-quota-exceeded",
        ETCD_STALE_DATA_DIR "etcd-stale-data-dir", ETCD_STALE_MEMBER "etcd-stale-member", FILE_EDITED "file-edited",
        FOREIGN_CLUSTER "foreign-cluster", FSTAB_MOUNT_COMMENTED "fstab-mount-commented",
        HAPROXY_BACKENDS_DOWN "haproxy-backends-down", HAPROXY_BIND_NONLOCAL "haproxy-bind-nonlocal",
        HAPROXY_CONFIG_INVALID "haproxy-config-invalid",
        HAPROXY_CONFIG_NO_FINAL_NEWLINE "haproxy-config-no-final-newline", HAPROXY_PORT_TAKEN "haproxy-port-taken",
        HAPROXY_SELINUX_PORT "haproxy-selinux-port", HARMLESS_MESSAGE "harmless-message",
        IMAGE_MISSING "image-missing", IMAGE_NOT_IN_REGISTRY "image-not-in-registry",
        IMAGES_WRONG_NAMESPACE "images-wrong-namespace", IP_FORWARD_OFF "ip-forward-off",
        JUMP_HOST_DISK_FULL "jump-host-disk-full", KEEPALIVED_IN_FAULT "keepalived-in-fault",
        KEEPALIVED_ORPHAN_PROCESS "keepalived-orphan-process",
        KEEPALIVED_SCRIPT_INSECURE "keepalived-script-insecure",
        KEEPALIVED_SCRIPT_NOT_FOUND "keepalived-script-not-found",
        KEEPALIVED_WRONG_INTERFACE "keepalived-wrong-interface", KERNEL_UNSUPPORTED "kernel-unsupported",
        KEY_LOGIN_REFUSED "key-login-refused", KUBELET_CLIENT_CERT_EXPIRED "kubelet-client-cert-expired",
        KUBELET_VERSION_SKEW "kubelet-version-skew", LEFTOVER_KUBEADM_STATE "leftover-kubeadm-state",
        MTU_MISMATCH "mtu-mismatch", NO_DEFAULT_ROUTE "no-default-route", NO_NAMESERVER "no-nameserver",
        NODE_NOT_IN_FILE "node-not-in-file", NODE_NOT_READY "node-not-ready", NODE_TOO_SMALL "node-too-small",
        NOT_EXAMINED "not-examined", OFFLINE_REPO_INDEX_MISSING "offline-repo-index-missing",
        ONLINE_REPO_IN_AIRGAP "online-repo-in-airgap", OPERATION_UNFINISHED "operation-unfinished",
        ORPHANED_CONTROL_PLANE_PROCESS "orphaned-control-plane-process",
        PACKAGE_VERSION_NOT_IN_REPO "package-version-not-in-repo", PACKAGES_HELD "packages-held",
        PACKAGE_LISTS_NOT_UPDATED "package-lists-not-updated", APT_SIGNATURE_POLICY_REJECTED "apt-signature-policy-rejected",
        PLAYBOOK_BUILD "playbook-build", POD_CIDR_NOT_ASSIGNED "pod-cidr-not-assigned",
        POD_ROUTE_MISSING "pod-route-missing", PORT_IN_USE "port-in-use",
        PROXY_INTERCEPTS_CLUSTER_TRAFFIC "proxy-intercepts-cluster-traffic",
        PROXY_MODE_UNSUPPORTED "proxy-mode-unsupported", RECORD_TOO_NEW "record-too-new",
        REGISTRY_CA_UNTRUSTED "registry-ca-untrusted", REGISTRY_LOGIN_REFUSED "registry-login-refused",
        REGISTRY_PLAIN_HTTP "registry-plain-http", REGISTRY_UNREACHABLE "registry-unreachable",
        REPO_MISSING_DEPENDENCY "repo-missing-dependency", RESOLV_CONF_MISSING "resolv-conf-missing",
        ROLE_CHANGED "role-changed", SALT_CRYPTO_LIBRARY_BROKEN "salt-crypto-library-broken",
        SALT_MASTER_KEY_CACHE_CORRUPT "salt-master-key-cache-corrupt",
        SALT_MASTER_KEY_CHANGED "salt-master-key-changed", SALT_MASTER_UNREACHABLE "salt-master-unreachable",
        SALT_MASTER_UNRESOLVABLE "salt-master-unresolvable", SALT_MINION_ID_SHARED "salt-minion-id-shared",
        SALT_MINION_KEY_DENIED "salt-minion-key-denied", SALT_MINION_KEY_PENDING "salt-minion-key-pending",
        SALT_MINION_KEY_REJECTED "salt-minion-key-rejected", SALT_ORPHAN_PROCESS "salt-orphan-process",
        SANDBOX_IMAGE_UNAVAILABLE "sandbox-image-unavailable", SERVICE_STOPPED "service-stopped",
        SSH_AUTH_FAILED "ssh-auth-failed", SSH_AUTHORIZED_KEYS_PERMISSIONS "ssh-authorized-keys-permissions",
        SSH_BECOME_FAILED "ssh-become-failed", SSH_CONFIG_INVALID "ssh-config-invalid",
        SSH_DISCONNECTED "ssh-disconnected", SSH_FILE_UNUSABLE "ssh-file-unusable",
        SSH_FORWARDING_REFUSED "ssh-forwarding-refused", SSH_HANDSHAKE_FAILED "ssh-handshake-failed",
        SSH_HOLD_FAILED "ssh-hold-failed", SSH_HOST_KEY_CHANGED "ssh-host-key-changed",
        SSH_HOST_KEY_REVOKED "ssh-host-key-revoked", SSH_HOST_KEY_UNKNOWN "ssh-host-key-unknown",
        SSH_INPUT_FAILED "ssh-input-failed", SSH_MAX_SESSIONS "ssh-max-sessions", SSH_REFUSED "ssh-refused",
        SSH_SECRET_NEEDED "ssh-secret-needed", SSH_SHELL_FAILED "ssh-shell-failed", SSH_TIMED_OUT "ssh-timed-out",
        SSH_UNKNOWN_NAME "ssh-unknown-name", SSH_UNREACHABLE "ssh-unreachable",
        STALE_CNI_INTERFACE "stale-cni-interface", STALE_KUBECONFIG "stale-kubeconfig",
        STALE_KUBELET_PKI "stale-kubelet-pki", STALE_PID_FILE "stale-pid-file",
        SUDO_NEEDS_PASSWORD "sudo-needs-password", SUDO_NOT_ALLOWED "sudo-not-allowed", SWAP_ENABLED "swap-enabled",
        TMP_NOEXEC "tmp-noexec", TOKEN_EXPIRED "token-expired", UNEXPLAINED_FAILURE "unexplained-failure",
        UPGRADE_HALTED "upgrade-halted", UPLOADED_CERTS_EXPIRED "uploaded-certs-expired", VIP_IN_USE "vip-in-use",
        VIP_NOT_HELD "vip-not-held", VRID_CLASH "vrid-clash", VRRP_ADVERTS_BLOCKED "vrrp-adverts-blocked",
        VRRP_AUTH_MISMATCH "vrrp-auth-mismatch",
        SNAPSHOTTER_UNSUPPORTED "snapshotter-unsupported",
        FILESYSTEM_FAILING "filesystem-failing", OUT_OF_MEMORY "out-of-memory",
        RUNC_INCOMPATIBLE "runc-incompatible",
        ARCHITECTURE_MISMATCH "architecture-mismatch", CALICO_BGP_PORT_BLOCKED "calico-bgp-port-blocked",
        CGROUP_CONTROLLER_MISSING "cgroup-controller-missing", CONTAINERD_DATA_CORRUPT "containerd-data-corrupt",
        COREFILE_INVALID "corefile-invalid", CPU_LACKS_X86_64_V2 "cpu-lacks-x86-64-v2",
        DNS_UPSTREAM_UNREACHABLE "dns-upstream-unreachable", ETCD_DATA_CORRUPT "etcd-data-corrupt",
        ETCD_PEER_UNREACHABLE "etcd-peer-unreachable", ETCD_SLOW_DISK "etcd-slow-disk",
        FIREWALLD_BLOCKS_POD_TRAFFIC "firewalld-blocks-pod-traffic", INOTIFY_LIMIT "inotify-limit",
        IPTABLES_UNUSABLE "iptables-unusable", KERNEL_LACKS_BPF "kernel-lacks-bpf",
        KERNEL_MODULE_MISSING "kernel-module-missing", KUBELET_SERVING_CERT_UNTRUSTED "kubelet-serving-cert-untrusted",
        MOUNT_NOT_SHARED "mount-not-shared", NODE_ADDRESS_WRONG "node-address-wrong",
        NODE_CUT_OFF "node-cut-off",
        NODE_NOT_JOINED "node-not-joined", REPO_CA_UNTRUSTED "repo-ca-untrusted",
        REPO_URL_WRONG_OR_RETIRED "repo-url-wrong-or-retired", SERVICE_RULES_MISSING "service-rules-missing",
        FIREWALL_BLOCKS_PORT "firewall-blocks-port", ETCD_TOO_OLD "etcd-too-old",
        KUBERNETES_END_OF_LIFE "kubernetes-end-of-life",
    }
}
