//! What differs between Kubernetes minor versions, one row each.

use crate::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub minor: u32,
    /// The format of kubeadm's configuration.
    pub kubeadm_api: &'static str,
    /// Packages without which kubeadm's preflight fails.
    pub kubeadm_needs: &'static [&'static str],
    /// The oldest patch of each containerd series that its makers recommend.
    containerd: &'static [(u32, u32, u32)],
    pub has_nftables: bool,
    /// The kubelet takes its cgroup driver from a runtime that tells it.
    pub asks_cgroup_driver: bool,
    pub refuses_cgroup_v1: bool,
}

const V1_30: Release = Release {
    minor: 30,
    kubeadm_api: "kubeadm.k8s.io/v1beta3",
    kubeadm_needs: &["cri-tools", "conntrack"],
    containerd: &[(1, 6, 28), (1, 7, 13), (2, 0, 0)],
    has_nftables: false,
    asks_cgroup_driver: false,
    refuses_cgroup_v1: false,
};

const MODERN: Release = Release {
    kubeadm_api: "kubeadm.k8s.io/v1beta4",
    kubeadm_needs: &[],
    has_nftables: true,
    asks_cgroup_driver: true,
    ..V1_30
};

#[rustfmt::skip]
const RELEASES: &[Release] = &[
    V1_30,
    Release { minor: 31, containerd: &[(1, 6, 34), (1, 7, 20), (2, 0, 0)], kubeadm_needs: &["conntrack"], ..MODERN },
    Release { minor: 32, containerd: &[(1, 6, 36), (1, 7, 24), (2, 0, 1)], ..MODERN },
    Release { minor: 33, containerd: &[(1, 6, 36), (1, 7, 24), (2, 0, 4)], ..MODERN },
    Release { minor: 34, containerd: &[(1, 6, 39), (1, 7, 28), (2, 0, 6), (2, 1, 3)], ..MODERN },
    Release { minor: 35, containerd: &[(1, 7, 28), (2, 1, 5), (2, 2, 0)], refuses_cgroup_v1: true, ..MODERN },
    Release { minor: 36, containerd: &[(2, 2, 0)], refuses_cgroup_v1: true, ..MODERN },
];

/// The oldest Kubernetes that is supported.
pub const OLDEST_KUBERNETES: Version = Version::new(1, RELEASES[0].minor, 0);

impl Release {
    /// A version outside the table is taken to be like the nearest in it.
    pub fn of(kubernetes: Version) -> &'static Self {
        RELEASES.iter().rfind(|release| release.minor <= kubernetes.minor).unwrap_or(&RELEASES[0])
    }

    /// The recommended release of containerd, if `installed` is older.
    pub fn better_containerd(&self, installed: Version) -> Option<Version> {
        let series = (installed.major, installed.minor);
        let &(major, minor, patch) = self.containerd.iter().find(|it| (it.0, it.1) >= series)?;
        Some(Version::new(major, minor, patch)).filter(|least| installed < *least)
    }
}
