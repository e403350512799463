//! When a node's Kubernetes certificates expire.

use jiff::Timestamp;
use kubewright_model::Failure;
use x509_cert::Certificate;

use crate::{Machine, Script};

/// The kubelet's file also holds its key, which stays on the node.
const CERTIFICATES: &str = r#"cd /etc/kubernetes/pki 2>/dev/null || exit 0
cat ./*.crt etcd/*.crt /var/lib/kubelet/pki/kubelet-client-current.pem 2>/dev/null |
    sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p'"#;

impl Machine {
    pub async fn first_certificate_expiry(&self) -> Result<Option<Timestamp>, Failure> {
        let pem = self.read(Script::new(CERTIFICATES)).await?;
        if pem.trim().is_empty() {
            return Ok(None);
        }
        let certificates = Certificate::load_pem_chain(pem.as_bytes())
            .map_err(|error| Failure::new(format!("a certificate is unreadable: {error}")))?;
        let ends =
            certificates.iter().map(|certificate| certificate.tbs_certificate.validity.not_after);
        Ok(ends.filter_map(|end| Timestamp::try_from(end.to_system_time()).ok()).min())
    }
}
