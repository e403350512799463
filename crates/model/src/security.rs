//! The protections that a new cluster gets, and that an older one gets when its file names them.

use std::path::PathBuf;

/// Where the file says nothing, a new cluster is protected and a running one stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Security {
    pub encrypt_secrets: Option<bool>,
    pub audit: Option<bool>,
    /// Replaces kubewright's own policy.
    pub audit_policy: Option<PathBuf>,
    pub profiling: Option<bool>,
    pub sign_kubelet_certificates: Option<bool>,
}

impl Security {
    pub const ENCRYPTION_FLAG: &str = "encryption-provider-config";
    pub const AUDIT_FLAG: &str = "audit-policy-file";

    /// The lines to propose for a cluster whose API server has only these flags.
    pub fn missing(&self, api_flags: &[String]) -> Vec<&'static str> {
        let protections = [
            (self.encrypt_secrets, Self::ENCRYPTION_FLAG, "encryptSecrets: true"),
            (self.audit, Self::AUDIT_FLAG, "audit: true"),
            (self.profiling, "profiling", "profiling: false"),
        ];
        let is_missing = |(named, flag, _): &(Option<bool>, &str, _)| {
            named.is_none() && !api_flags.iter().any(|it| it == flag)
        };
        let mut lines = Vec::from_iter(protections.into_iter().filter(is_missing).map(|it| it.2));
        if !lines.is_empty() && self.sign_kubelet_certificates.is_none() {
            lines.push("signKubeletCertificates: true");
        }
        lines
    }
}

/// What stands between a running cluster and its file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SettingsProblems {
    /// Settings that cannot change, each with its running value.
    pub fixed: Vec<String>,
    /// kubeadm's objection to the new settings.
    pub invalid: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_runs_or_what_the_file_has_decided_is_not_proposed() {
        let declined = Security { audit: Some(false), ..Security::default() };
        let proposed = ["encryptSecrets: true", "signKubeletCertificates: true"];
        assert_eq!(declined.missing(&["profiling".into()]), proposed);
        let flags = ["profiling", Security::ENCRYPTION_FLAG].map(String::from);
        assert!(declined.missing(&flags).is_empty());
    }
}
