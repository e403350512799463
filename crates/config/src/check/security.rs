//! The `security` section.

use kubewright_model::{Kubernetes, Security};

use super::checker::Checker;
use crate::SecurityDraft;

impl Checker {
    pub(super) fn security(&mut self, draft: &SecurityDraft, kubernetes: &Kubernetes) -> Security {
        for (key, value, setting) in [
            ("encryptSecrets", draft.encrypt_secrets, Security::ENCRYPTION_FLAG),
            ("audit", draft.audit.enabled, Security::AUDIT_FLAG),
            ("signKubeletCertificates", draft.sign_kubelet_certificates, "serverTLSBootstrap"),
        ] {
            if value.is_some() && kubernetes.is_patched(setting) {
                let message = format!("kubernetes.patches sets {setting} too; keep one of the two");
                self.error(&format!("security.{key}"), message);
            }
        }
        Security {
            encrypt_secrets: draft.encrypt_secrets,
            audit: draft.audit.enabled,
            audit_policy: self.existing_file("security.audit.policy", &draft.audit.policy),
            profiling: draft.profiling,
            sign_kubelet_certificates: draft.sign_kubelet_certificates,
        }
    }
}
