//! TLS with the node's authorities and the node's clock.

use std::{sync::Arc, time::Duration};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{
        WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
    },
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_rustls::TlsConnector;
use x509_cert::{Certificate, der::Decode};

use super::Tls;

pub(super) fn connector(tls: &Tls) -> Result<TlsConnector, Error> {
    let certificates = |pem| Vec::from_iter(CertificateDer::pem_slice_iter(pem).flatten());
    let provider = aws_lc_rs::default_provider();
    let verifier = Verifier {
        trusted: certificates(&tls.authorities),
        now: UnixTime::since_unix_epoch(Duration::from_secs(tls.now.as_second().unsigned_abs())),
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let config = match PrivateKeyDer::from_pem_slice(&tls.identity) {
        Ok(key) => builder.with_client_auth_cert(certificates(&tls.identity), key)?,
        Err(_) => builder.with_no_client_auth(),
    };
    Ok(Arc::new(config).into())
}

/// webpki's checks, but a server may present a trusted certificate itself, as Go allows and registries often do.
#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    now: UnixTime,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (parsed, mut roots) = (ParsedCertificate::try_from(leaf)?, RootCertStore::empty());
        roots.add_parsable_certificates(self.trusted.iter().cloned());
        let is_self_issued = Certificate::from_der(leaf)
            .is_ok_and(|it| it.tbs_certificate.issuer == it.tbs_certificate.subject);
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots,
            intermediates,
            self.now,
            self.algorithms.all,
        ) {
            // Its dates are in order, and it is marked as a CA.
            Err(Error::InvalidCertificate(CertificateError::Other(_))) if is_self_issued => {
                self.trusted
                    .iter()
                    .find(|it| *it == leaf)
                    .ok_or(CertificateError::UnknownIssuer)?;
            }
            verdict => verdict?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
