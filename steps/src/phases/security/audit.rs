//! The API servers' audit log: who did what, and never the objects themselves.

use kubewright_model::Security;

use crate::framework::{jump_host, prelude::*};

/// Among the certificates, which the API server mounts and every backup holds.
pub(crate) const POLICY: &str = "/etc/kubernetes/pki/audit-policy.yaml";
const FOLDER: &str = "/var/log/kubernetes/audit";

pub(crate) fn policy(cluster: &Cluster) -> Outcome<File> {
    let text = match &cluster.security.audit_policy {
        Some(path) => jump_host::read(path)?,
        None => include_bytes!("../../../templates/audit-policy.yaml").to_vec(),
    };
    Ok(File::new(POLICY, text).mode(0o600))
}

/// At most 600 MB: the log, and five older ones.
pub(super) fn flags() -> Vec<(&'static str, String)> {
    vec![
        (Security::AUDIT_FLAG, POLICY.to_owned()),
        ("audit-log-path", format!("{FOLDER}/audit.log")),
        ("audit-log-maxsize", "100".to_owned()),
        ("audit-log-maxbackup", "5".to_owned()),
        ("audit-log-maxage", "30".to_owned()),
    ]
}

pub(super) fn volume() -> Value {
    json!({ "name": "kubewright-audit", "hostPath": FOLDER, "mountPath": FOLDER, "pathType": "DirectoryOrCreate" })
}
