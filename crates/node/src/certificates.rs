//! A node's Kubernetes certificates, and when they expire.

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use kubewright_model::{CertificateStatus, Failure, Probe, failure};
use x509_cert::{
    Certificate,
    der::{Decode, DecodePem, oid::AssociatedOid},
    ext::pkix::{BasicConstraints, SubjectAltName, name::GeneralName},
};

use crate::{Machine, probes::probe_script};

/// The kubelet's certificate and key, which it renews by itself for as long as it can reach the API.
pub const KUBELET_CLIENT: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";

fn status(node: &str, path: &str, data: &str) -> Option<CertificateStatus> {
    let certificate =
        Certificate::from_der(&BASE64_STANDARD.decode(data).ok()?).ok()?.tbs_certificate;
    let authority = certificate.extensions.iter().flatten().any(|extension| {
        extension.extn_id == BasicConstraints::OID
            && BasicConstraints::from_der(extension.extn_value.as_bytes()).is_ok_and(|it| it.ca)
    });
    let expires = Timestamp::try_from(certificate.validity.not_after.to_system_time()).ok()?;
    Some(CertificateStatus { node: node.to_owned(), path: path.to_owned(), expires, authority })
}

/// When the first certificate in a PEM text expires.
pub fn expiry_of(pem: &str) -> Option<Timestamp> {
    let data = pem.lines().skip(1).take_while(|line| !line.starts_with('-'));
    status("", "", &String::from_iter(data)).map(|certificate| certificate.expires)
}

/// The DNS names and addresses that a certificate is good for. None if it is unreadable.
pub fn names_in(pem: &str) -> Option<Vec<String>> {
    let certificate = Certificate::from_pem(pem.trim()).ok()?.tbs_certificate;
    let names = certificate.get::<SubjectAltName>().ok()?.map(|(_, names)| names.0);
    let text = |name: GeneralName| match name {
        GeneralName::DnsName(name) => Some(name.to_string()),
        GeneralName::IpAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            let v6 = <[u8; 16]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            v4.or(v6).ok().map(|address| address.to_string())
        }
        _ => None,
    };
    Some(names.into_iter().flatten().filter_map(text).collect())
}

impl Machine {
    /// Those in files of their own, and those inside kubeconfigs. No key leaves the node.
    pub async fn certificates(&self, node: &str) -> Result<Vec<CertificateStatus>, Failure> {
        let listing = self.read(probe_script(&Probe::Certificates)).await?;
        let files =
            listing.lines().filter_map(|line| line.strip_prefix("certificate ")?.split_once(' '));
        let read = |(path, data): (&str, &str)| {
            status(node, path, data)
                .ok_or_else(|| failure!("the certificate in {path} is unreadable"))
        };
        files.filter(|(_, data)| !data.trim().is_empty()).map(read).collect()
    }
}
