//! Whether the key that a server presents is the one on record.

mod known_hosts;
pub(crate) mod pinned;

use std::path::Path;

use russh::keys::ssh_key::certificate::CertType;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use self::known_hosts::{Entry, Marker};
use crate::config::Hop;
use crate::{Error, UnknownHostKey};

pub(crate) enum Verdict {
    Trusted { fingerprint: String },
    Unknown { question: UnknownHostKey, key: PublicKey },
    Refused(Error),
}

/// What all the known_hosts files say about one host.
pub(crate) struct Records {
    host: String,
    port: u16,
    entries: Vec<Entry>,
    /// Like ssh, accept a key recorded without the port, but hold no mismatch against the host.
    without_port: Vec<Entry>,
}

impl Records {
    pub fn load(hop: &Hop, pinned_hosts: &Path) -> Result<Self, Error> {
        let (host, port) = match &hop.host_key_alias {
            Some(alias) => (alias.clone(), 22),
            None => (hop.host.clone(), hop.port),
        };
        let name = known_hosts::name(&host, port);
        let recorded = |name: &str| -> Result<Vec<Entry>, Error> {
            let mut entries = Vec::new();
            for path in &hop.user_known_hosts {
                entries.extend(known_hosts::read(path, name)?);
            }
            // The user cannot repair these, so one that is unreadable must not stop them.
            let system = hop.system_known_hosts.iter();
            entries.extend(system.flat_map(|path| known_hosts::read(path, name)).flatten());
            Ok(entries)
        };
        let mut entries = recorded(&name)?;
        let mut without_port =
            if port == 22 { Vec::new() } else { recorded(&known_hosts::name(&host, 22))? };
        let pinned = known_hosts::read(pinned_hosts, &name)?;
        if pinned.iter().any(|entry| entry.marker == Marker::Plain) {
            entries.retain(|entry| entry.marker == Marker::Revoked);
            without_port.retain(|entry| entry.marker == Marker::Revoked);
        }
        entries.extend(pinned);
        Ok(Self { host, port, entries, without_port })
    }

    pub fn add_unsaved(&mut self, keys: &[(String, u16, PublicKey)]) {
        for (.., key) in
            keys.iter().filter(|(host, port, _)| (host, *port) == (&self.host, self.port))
        {
            let (key, source) = (key.key_data().clone(), "this run".into());
            self.entries.push(Entry { marker: Marker::Plain, key, source });
        }
    }

    /// Whether asking the server for this type of key could lead to a match.
    pub fn has_key_of_type(&self, wanted: &Algorithm) -> bool {
        let relevant = if self.entries.is_empty() { &self.without_port } else { &self.entries };
        relevant.iter().filter(|entry| entry.marker == Marker::Plain).any(|entry| {
            match (entry.key.algorithm(), wanted) {
                (Algorithm::Rsa { .. }, Algorithm::Rsa { .. }) => true,
                (recorded, wanted) => recorded == *wanted,
            }
        })
    }

    pub fn has_authority(&self) -> bool {
        self.marked(Marker::Authority).next().is_some()
    }

    pub fn judge(&self, presented: &PublicKeyOrCertificate) -> Verdict {
        let (key, certificate) = match presented {
            PublicKeyOrCertificate::PublicKey { key, .. } => (key.key_data(), None),
            PublicKeyOrCertificate::Certificate(signed) => (signed.public_key(), Some(signed)),
        };
        let (host, port, fingerprint) = (self.host.clone(), self.port, fingerprint_of(key));
        let signer = certificate.map(Certificate::signature_key);
        if let Some(entry) = self
            .marked(Marker::Revoked)
            .find(|entry| entry.key == *key || Some(&entry.key) == signer)
        {
            let revoked_in = entry.source.clone();
            return Verdict::Refused(Error::HostKeyRevoked { host, port, fingerprint, revoked_in });
        }
        let recorded = || self.entries.iter().filter(|entry| entry.marker == Marker::Plain);
        let old = recorded()
            .find(|entry| entry.key.algorithm() == key.algorithm())
            .or_else(|| recorded().next());
        let known = match old {
            Some(_) => recorded().any(|entry| entry.key == *key),
            None => self.marked(Marker::Plain).any(|entry| entry.key == *key),
        };
        if known || certificate.is_some_and(|certificate| self.vouches_for(certificate)) {
            return Verdict::Trusted { fingerprint };
        }
        let key = PublicKey::new(key.clone(), "");
        match old {
            Some(old) => Verdict::Refused(Error::HostKeyChanged {
                host,
                port,
                old_fingerprint: fingerprint_of(&old.key),
                old_source: old.source.clone(),
                new_fingerprint: fingerprint,
                new_key: key.to_openssh().unwrap_or_default().into(),
            }),
            None => {
                let algorithm = key.algorithm().to_string();
                Verdict::Unknown {
                    question: UnknownHostKey { host, port, algorithm, fingerprint },
                    key,
                }
            }
        }
    }

    fn marked(&self, marker: Marker) -> impl Iterator<Item = &Entry> {
        self.entries.iter().chain(&self.without_port).filter(move |entry| entry.marker == marker)
    }

    fn vouches_for(&self, certificate: &Certificate) -> bool {
        let authorities: Vec<_> = self
            .marked(Marker::Authority)
            .map(|entry| entry.key.fingerprint(HashAlg::Sha256))
            .collect();
        let principals = certificate.valid_principals();
        let host = self.host.to_lowercase();
        certificate.cert_type() == CertType::Host
            && certificate.critical_options().is_empty()
            && (principals.is_empty()
                || crate::pattern::matches_list(principals.iter().map(String::as_str), &host))
            && certificate.validate(&authorities).is_ok()
    }
}

fn fingerprint_of(key: &KeyData) -> String {
    key.fingerprint(HashAlg::Sha256).to_string()
}
