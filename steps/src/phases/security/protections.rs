//! Which protections a cluster has, and the settings that each of them is.

use kubewright_model::Security;
use serde::{Deserialize, Serialize};

use super::{audit, keys};
use crate::{framework::prelude::*, phases::kubeadm::flags};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Protections {
    /// The API servers read kubewright's key file, which says whether Secrets are encrypted.
    pub(crate) encryption: bool,
    pub(crate) audit: bool,
    pub(crate) no_profiling: bool,
    pub(crate) signed_kubelets: bool,
}

impl Protections {
    /// All of them, but those that the file declines or sets up in its own way.
    pub(crate) fn of_new(cluster: &Cluster) -> Self {
        let is_patched =
            |names: &[&str]| names.iter().any(|name| cluster.kubernetes.is_patched(name));
        let defaults = Self {
            encryption: cluster.security.encrypt_secrets != Some(false)
                && !is_patched(&[Security::ENCRYPTION_FLAG]),
            audit: !is_patched(&[Security::AUDIT_FLAG, "audit-log-path"]),
            no_profiling: true,
            // With these, a kubelet asks for names that the file does not know it by.
            signed_kubelets: !is_patched(&[
                "serverTLSBootstrap",
                "tlsCertFile",
                "cloud-provider",
                "node-ip",
                "hostname-override",
            ]),
        };
        defaults.revised(cluster)
    }

    /// With what the file says. What it does not name stays.
    pub(crate) fn revised(self, cluster: &Cluster) -> Self {
        let (security, kubernetes) = (&cluster.security, &cluster.kubernetes);
        Self {
            encryption: self.encryption || security.encrypt_secrets == Some(true),
            audit: security
                .audit
                .unwrap_or(self.audit && !kubernetes.is_patched(Security::AUDIT_FLAG)),
            no_profiling: security.profiling.map_or(self.no_profiling, |is_on| !is_on),
            signed_kubelets: security.sign_kubelet_certificates.unwrap_or(self.signed_kubelets),
        }
    }

    /// To go before the file's own patches. A flag that those give is left to them.
    pub(crate) fn patches(self, cluster: &Cluster) -> [Value; 2] {
        let mut patch = json!({ "kind": "ClusterConfiguration" });
        for component in ["apiServer", "controllerManager", "scheduler"] {
            let mut own =
                Vec::from_iter(self.no_profiling.then(|| ("profiling", "false".to_owned())));
            if component == "apiServer" {
                own.extend(
                    self.encryption.then(|| (Security::ENCRYPTION_FLAG, keys::PATH.to_owned())),
                );
                own.extend(self.audit.then(audit::flags).unwrap_or_default());
            }
            let is_given = |name: &str| {
                cluster
                    .kubernetes
                    .patches
                    .iter()
                    .any(|it| flags::value_of(&it[component]["extraArgs"], name).is_some())
            };
            own.retain(|(name, _)| !is_given(name));
            if !own.is_empty() {
                patch[component]["extraArgs"] =
                    flags::list(own.into_iter().map(|(name, value)| (name.to_owned(), value)));
            }
        }
        if self.audit {
            patch["apiServer"]["extraVolumes"] = json!([audit::volume()]);
        }
        let mut kubelet = json!({ "kind": "KubeletConfiguration" });
        if self.no_profiling {
            kubelet["enableProfilingHandler"] = json!(false);
        }
        if self.signed_kubelets {
            kubelet["serverTLSBootstrap"] = json!(true);
        }
        [patch, kubelet]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::framework::run_context::fixture;

    const ALL: Protections =
        Protections { encryption: true, audit: true, no_profiling: true, signed_kubelets: true };

    #[test]
    fn a_new_cluster_has_all_and_a_running_one_only_what_its_file_names() {
        let (mut cluster, _) = fixture::fresh();
        assert_eq!(Protections::of_new(&cluster), ALL);
        assert_eq!(Protections::default().revised(&cluster), Protections::default());
        cluster.security.audit = Some(true);
        assert_eq!(
            Protections::default().revised(&cluster),
            Protections { audit: true, ..Protections::default() }
        );
        cluster.security.audit = Some(false);
        assert_eq!(ALL.revised(&cluster), Protections { audit: false, ..ALL });
    }

    #[test]
    fn the_admins_own_flags_take_the_place_of_ours() {
        let (mut cluster, _) = fixture::fresh();
        let flags = json!({ "encryption-provider-config": "/own.yaml", "audit-log-maxsize": "10" });
        cluster.kubernetes.patches =
            vec![json!({ "kind": "ClusterConfiguration", "apiServer": { "extraArgs": flags } })];
        let protections = Protections::of_new(&cluster);
        assert_eq!(protections, Protections { encryption: false, ..ALL });
        let [patch, _] = protections.patches(&cluster);
        let given = |name| flags::value_of(&patch["apiServer"]["extraArgs"], name);
        assert_eq!(
            (given("audit-log-maxsize"), given("audit-log-maxbackup")),
            (None, Some("5".into()))
        );
    }
}
