//! The table of rules, from the ground up: when two findings are unrelated, the earlier comes first.

mod addresses;
mod apt_sources;
mod certificates;
mod clocks;
mod clones;
mod control_plane;
mod daemons;
mod etcd;
mod haproxy;
mod in_use;
mod keepalived;
mod kernel;
mod leftovers;
mod login;
mod machine;
mod membership;
mod packages;
mod paths;
mod pod_network;
mod ports;
mod rejoin;
mod runtime;
mod salt;
mod scope;
mod services;
mod steps;
mod surroundings;
mod system_pods;
mod vip;

use Scope::*;
pub use rejoin::offer_rejoin;
pub use scope::Scope;
pub use steps::{is_work_left, offer_steps};

use crate::{
    causes::*,
    context::{Machine, RuleContext},
    report::Report,
};

/// Rules return None where there is nothing to say, so that they can use `?` on missing evidence.
pub enum Check {
    Node(fn(&RuleContext, &Machine) -> Option<Report>),
    NodeMany(fn(&RuleContext, &Machine) -> Option<Vec<Report>>),
    Cluster(fn(&RuleContext) -> Option<Vec<Report>>),
}

pub struct Rule {
    pub scope: Scope,
    pub check: Check,
    /// The causes on which this rule's verdict overrides a failure's text.
    pub decides: &'static [&'static Cause],
}

macro_rules! rules {
    ($($scope:ident $kind:ident $check:path => $($cause:ident)+;)+) => {
        pub const RULES: &[Rule] =
            &[$(Rule { scope: $scope, check: Check::$kind($check), decides: &[$($cause),+] }),+];
    };
}

rules! {
    Member     Cluster  etcd::quorum                => ETCD_QUORUM_LOST;
    Login      Cluster  login::unreachable          => SSH_HOST_KEY_CHANGED;
    Always     Node     membership::foreign         => RECORD_TOO_NEW FOREIGN_CLUSTER CLUSTER_CA_CHANGED;
    Build      NodeMany membership::unclaimed       => PLAYBOOK_BUILD CANNOT_ADOPT ADOPTION_DROPS_SETTINGS;
    Build      Node     in_use::other_work          => MACHINE_IN_USE;
    Review     Cluster  membership::control_plane   => CONTROL_PLANE_LOST;
    Build      Node     membership::role            => ROLE_CHANGED;
    Build      Cluster  membership::settings        => CLUSTER_VERSION_DIFFERS CLUSTER_SETTINGS_DIFFER NO_CONTROL_PLANE_ENDPOINT;
    Build      Cluster  membership::addresses       => CLUSTER_SETTINGS_DIFFER;
    Review     Node     membership::name            => DUPLICATE_NODE_NAME;
    Review     Cluster  membership::census          => NODE_NOT_IN_FILE TWO_CONTROL_PLANES BUILT_ELSEWHERE;
    Review     Node     machine::system             => UNSUPPORTED_OS;
    Build      Node     machine::architecture       => ARCHITECTURE_MISMATCH;
    Review     Node     machine::size               => NODE_TOO_SMALL;
    Always     Node     machine::disk               => DISK_PRESSURE;
    Review     Node     machine::modules            => KERNEL_MODULE_MISSING PROXY_MODE_UNSUPPORTED;
    Review     Node     machine::cgroups            => CGROUP_V1_UNSUPPORTED;
    Checkup    Node     kernel::fstab               => FSTAB_MOUNT_COMMENTED;
    Member     Node     kernel::swap                => SWAP_ENABLED;
    Member     NodeMany kernel::sysctls             => IP_FORWARD_OFF BR_NETFILTER_NOT_LOADED BRIDGE_NF_CALL_OFF;
    Review     Node     clones::identity            => DUPLICATE_MACHINE_IDENTITY NODE_LISTED_TWICE;
    Always     Node     clocks::skew                => CLOCK_SKEW;
    Build      Cluster  clocks::sources             => NO_TIME_SOURCE MIXED_TIME_SOURCES;
    Review     Node     addresses::cluster_address  => NO_CLUSTER_ADDRESS INTERFACE_NOT_FOUND ADVERTISE_ADDRESS_NOT_LOCAL;
    Build      Node     addresses::shared_subnet    => ROUTED_ACROSS_SUBNETS;
    Review     Node     addresses::overlap          => CIDR_OVERLAP;
    Build      Cluster  addresses::isolation        => NO_DEFAULT_ROUTE NO_NAMESERVER;
    Review     Node     paths::mtu                  => MTU_MISMATCH;
    Checkup    Node     surroundings::open_keys     => SSH_AUTHORIZED_KEYS_PERMISSIONS;
    Checkup    NodeMany surroundings::hardening     => TMP_NOEXEC SUDO_REQUIRETTY SSH_MAX_SESSIONS;
    Checkup    Node     surroundings::noisy_shell   => SSH_NOISY_SHELL_RC;
    Checkup    Node     surroundings::runtimes      => MULTIPLE_CRI_SOCKETS;
    Checkup    Node     surroundings::conntrack     => CONNTRACK_MISSING;
    Checkup    Node     surroundings::hostname      => INVALID_NODE_NAME;
    Checkup    NodeMany apt_sources::broken         => APT_CDROM_SOURCE OFFLINE_REPO_INDEX_MISSING APT_KEY_MISSING APT_KEY_EXPIRED APT_RELEASE_EXPIRED;
    Checkup    Node     apt_sources::unreachable    => ONLINE_REPO_IN_AIRGAP;
    Build      Cluster  apt_sources::unprotected_keys => APT_KEY_OVER_HTTP;
    Build      Cluster  packages::bundled_version   => PACKAGE_VERSION_NOT_IN_REPO;
    Review     Node     packages::installed_version => KUBELET_VERSION_SKEW;
    Review     Cluster  packages::containerd        => CONTAINERD_TOO_OLD CONTAINERD_OLDER_THAN_RECOMMENDED;
    Review     Node     packages::held              => PACKAGES_HELD;
    Build      Node     packages::runc              => CONTAINERD_RUNC_CONFLICT;
    Packages   Node     packages::dpkg              => DPKG_LOCK_HELD DPKG_INTERRUPTED;
    Review     Node     vip::placement              => VIP_OFF_SUBNET KEEPALIVED_WRONG_INTERFACE;
    Review     Cluster  vip::stranger               => VIP_IN_USE;
    Always     NodeMany ports::taken                => HAPROXY_PORT_TAKEN PORT_IN_USE ORPHANED_CONTROL_PLANE_PROCESS;
    Runtime    Node     runtime::cri                => CONTAINERD_CRI_DISABLED CONTAINERD_CRI_CONFIG_INVALID;
    Runtime    Node     daemons::containerd         => STALE_PID_FILE CONTAINERD_ORPHAN_PROCESS;
    Runtime    NodeMany services::containerd        => CONTAINERD_NOT_RUNNING;
    Member     Node     runtime::cgroup_driver      => CGROUP_DRIVER_MISMATCH;
    Member     Node     runtime::images             => SANDBOX_IMAGE_UNAVAILABLE IMAGES_WRONG_NAMESPACE IMAGE_MISSING;
    Haproxy    Node     haproxy::configuration      => HAPROXY_CONFIG_INVALID HAPROXY_CONFIG_NO_FINAL_NEWLINE HAPROXY_BIND_NONLOCAL;
    Haproxy    Node     daemons::haproxy            => STALE_PID_FILE;
    Haproxy    NodeMany services::haproxy           => SERVICE_STOPPED;
    Keepalived Node     keepalived::interface       => KEEPALIVED_WRONG_INTERFACE;
    Keepalived Node     keepalived::script          => KEEPALIVED_SCRIPT_NOT_FOUND KEEPALIVED_SCRIPT_INSECURE;
    Keepalived Node     keepalived::agreement       => VRRP_AUTH_MISMATCH VRID_CLASH;
    Keepalived Node     daemons::keepalived         => STALE_PID_FILE KEEPALIVED_ORPHAN_PROCESS;
    Keepalived NodeMany services::keepalived        => SERVICE_STOPPED;
    Keepalived Node     keepalived::fault           => KEEPALIVED_IN_FAULT;
    Keepalived Cluster  vip::holders                => VIP_NOT_HELD VRRP_ADVERTS_BLOCKED;
    Haproxy    Cluster  paths::firewall             => API_PORT_FIREWALLED;
    Member     Node     paths::endpoint             => ENDPOINT_UNREACHABLE;
    Member     Node     paths::proxy                => PROXY_INTERCEPTS_CLUSTER_TRAFFIC;
    Member     NodeMany certificates::expiry        => CONTROL_PLANE_CERT_EXPIRED KUBELET_CLIENT_CERT_EXPIRED;
    Member     NodeMany certificates::trust         => STALE_KUBELET_PKI STALE_KUBECONFIG;
    Member     Node     certificates::names         => VIP_NOT_IN_CERT_SANS;
    Member     Node     pod_network::resolver       => RESOLV_CONF_MISSING COREDNS_FORWARD_LOOP;
    Member     NodeMany services::kubelet           => SERVICE_STOPPED KUBELET_CONFIG_MISSING;
    Member     Cluster  etcd::members               => ETCD_STALE_MEMBER ETCD_LEARNER_NOT_SYNCING ETCD_CONCURRENT_JOIN;
    Member     NodeMany control_plane::pods         => CONTROL_PLANE_POD_DOWN;
    Member     Node     haproxy::backends           => HAPROXY_BACKENDS_DOWN;
    Pods       Node     pod_network::plugins        => CNI_NOT_CONFIGURED CNI_PLUGINS_MISSING CNI_BIN_DIR_MISMATCH;
    Pods       Node     pod_network::range          => POD_CIDR_NOT_ASSIGNED STALE_CNI_INTERFACE;
    Pods       NodeMany pod_network::routes         => POD_ROUTE_MISSING NO_DEFAULT_ROUTE;
    Pods       Cluster  control_plane::api          => API_NOT_ANSWERING;
    Pods       Node     control_plane::readiness    => NODE_NOT_READY;
    Checkup    Node     control_plane::absence      => NODE_NOT_JOINED;
    Pods       NodeMany system_pods::failing        => SYSTEM_POD_FAILING;
    Always     Node     leftovers::half_finished    => LEFTOVER_KUBEADM_STATE;
    Member     Cluster  salt::findings              => SALT_MASTER_KEY_CHANGED SALT_MASTER_KEY_CACHE_CORRUPT SALT_MINION_KEY_PENDING SALT_MINION_KEY_REJECTED SALT_MINION_KEY_DENIED SALT_MINION_ID_SHARED SALT_CRYPTO_LIBRARY_BROKEN SALT_MASTER_UNRESOLVABLE SALT_MASTER_UNREACHABLE SALT_ORPHAN_PROCESS;
}
