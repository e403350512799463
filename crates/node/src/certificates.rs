//! A node's Kubernetes certificates, and when they expire.

use jiff::Timestamp;
use kubewright_model::{CertificateStatus, Failure};
use x509_cert::{Certificate, der::oid::AssociatedOid, ext::pkix::BasicConstraints};

use crate::{Machine, Script};

/// The kubelet's certificate and key, which it renews by itself for as long as it can reach the API.
pub const KUBELET_CLIENT: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";

fn status(node: &str, path: &str, pem: &str) -> Option<CertificateStatus> {
    use x509_cert::der::Decode;
    let first = Certificate::load_pem_chain(pem.as_bytes()).ok()?.into_iter().next()?;
    let certificate = first.tbs_certificate;
    let authority = certificate.extensions.iter().flatten().any(|extension| {
        extension.extn_id == BasicConstraints::OID
            && BasicConstraints::from_der(extension.extn_value.as_bytes()).is_ok_and(|it| it.ca)
    });
    let expires = Timestamp::try_from(certificate.validity.not_after.to_system_time()).ok()?;
    Some(CertificateStatus { node: node.to_owned(), path: path.to_owned(), expires, authority })
}

impl Machine {
    /// Those in files of their own, and those inside kubeconfigs. No key leaves the node.
    pub async fn certificates(&self, node: &str) -> Result<Vec<CertificateStatus>, Failure> {
        let script = Script::new(include_str!("../scripts/certificates.sh")).arg(KUBELET_CLIENT);
        let listing = self.read(script.named("reading the certificates")).await?;
        let files = listing.split("== ").filter_map(|file| file.split_once('\n'));
        let read = |(path, pem): (&str, &str)| {
            status(node, path, pem)
                .ok_or_else(|| Failure::new(format!("the certificate in {path} is unreadable")))
        };
        files.filter(|(_, pem)| !pem.trim().is_empty()).map(read).collect()
    }
}
