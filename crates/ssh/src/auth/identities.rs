//! The keys worth offering to a server, best first.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use russh::keys::{
    Certificate, PrivateKey, PublicKey,
    agent::{AgentIdentity, client::AgentClient},
};

use crate::{
    Error, LoginMethod,
    config::Hop,
    files::{read_if_present, with_suffix},
    keygen::public_half,
};

/// A forwarded agent whose owner has gone never answers.
const AGENT_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Identity {
    /// Unknown for an encrypted key in an old format until that is unlocked.
    pub public: Option<PublicKey>,
    pub certificate: Option<Certificate>,
    pub path: Option<PathBuf>,
    pub in_agent: bool,
    needs_passphrase: bool,
}

impl Identity {
    pub fn method(&self) -> LoginMethod {
        LoginMethod::Key {
            path: self.path.clone(),
            public: self.public.iter().flat_map(PublicKey::to_openssh).collect(),
            certificate: self.certificate.is_some(),
        }
    }

    pub fn has_key(&self, key: &PublicKey) -> bool {
        self.public.as_ref().is_some_and(|public| public.key_data() == key.key_data())
    }
}

/// Which keys a login may use, beyond those of the SSH configuration.
#[derive(Default)]
pub(crate) struct KeyChoice {
    /// Comes first, and is missed if it is absent.
    pub named: Option<PathBuf>,
    pub extra: Vec<PathBuf>,
    /// The named key, without certificates, and no other way of logging in.
    pub only_named: bool,
}

/// The identities, and what is wrong with the key files that gave none.
pub(super) async fn gather(
    hop: &Hop,
    choice: &KeyChoice,
    last_accepted: Option<PublicKey>,
) -> (Vec<Identity>, Vec<Error>) {
    let agent = agent_identities(hop).await;
    let mut paths: Vec<&PathBuf> = choice.named.iter().collect();
    let mut certificates = Vec::new();
    if !choice.only_named {
        paths.extend(hop.identity_files.iter().chain(&choice.extra));
        let beside_keys = paths.iter().map(|path| with_suffix(path, "-cert.pub"));
        let files = hop.certificate_files.iter().cloned().chain(beside_keys);
        certificates.extend(files.flat_map(|path| Certificate::read_file(&path)));
        certificates.extend(agent.iter().filter_map(|held| match held {
            AgentIdentity::Certificate { certificate, .. } => Some(certificate.clone()),
            AgentIdentity::PublicKey { .. } => None,
        }));
    }

    let mut keys = Vec::new();
    let mut problems = Vec::new();
    for path in paths {
        match from_file(path) {
            Ok(Some(identity)) => keys.push(identity),
            Ok(None) if choice.named.as_ref() == Some(path) => {
                problems.push(Error::file(path, "there is no such file"));
            }
            Ok(None) => {}
            Err(problem) => problems.push(problem),
        }
    }
    for held in &agent {
        let public = held.public_key().into_owned();
        let plain = matches!(held, AgentIdentity::PublicKey { .. });
        let mut on_file = false;
        for identity in keys.iter_mut().filter(|identity| identity.has_key(&public)) {
            on_file = true;
            identity.in_agent |= plain;
            identity.needs_passphrase &= !plain;
        }
        if !on_file && !hop.identities_only && !choice.only_named {
            keys.push(Identity {
                public: Some(public),
                certificate: None,
                path: None,
                in_agent: true,
                needs_passphrase: false,
            });
        }
    }
    keys.sort_by_key(|identity| {
        let named = identity.path.is_some() && identity.path == choice.named;
        let worked = last_accepted.as_ref().is_some_and(|key| identity.has_key(key));
        (!named, !worked, identity.needs_passphrase)
    });
    (with_certificates(keys, &certificates), problems)
}

/// Each key once, preceded by its certificates.
fn with_certificates(keys: Vec<Identity>, certificates: &[Certificate]) -> Vec<Identity> {
    let mut identities: Vec<Identity> = Vec::new();
    for key in keys {
        let signed = certificates.iter().filter(|certificate| {
            key.public.as_ref().is_some_and(|public| public.key_data() == certificate.public_key())
        });
        for certificate in signed.cloned().map(Some).chain([None]) {
            let repeated = identities.iter().any(|earlier| {
                earlier.certificate == certificate
                    && key.public.as_ref().map_or(earlier.path == key.path, |k| earlier.has_key(k))
            });
            if !repeated {
                identities.push(Identity { certificate, ..key.clone() });
            }
        }
    }
    identities
}

fn from_file(path: &Path) -> Result<Option<Identity>, Error> {
    let Some(text) = read_if_present(path)? else { return Ok(None) };
    // An IdentityFile may be a public key, to pick out one of the agent's.
    let public = public_half(path, &text).or_else(|| PublicKey::from_openssh(text.trim()).ok());
    let needs_passphrase = is_encrypted(&text);
    if public.is_none() && !needs_passphrase {
        return Err(Error::file(path, "it is not a private key in a known format"));
    }
    let path = Some(path.to_owned());
    Ok(Some(Identity { public, certificate: None, path, in_agent: false, needs_passphrase }))
}

async fn agent_identities(hop: &Hop) -> Vec<AgentIdentity> {
    let listing = async {
        AgentClient::connect_uds(hop.agent.as_ref()?).await.ok()?.request_identities().await.ok()
    };
    tokio::time::timeout(AGENT_PATIENCE, listing).await.ok().flatten().unwrap_or_default()
}

pub(super) fn is_encrypted(text: &str) -> bool {
    match PrivateKey::from_openssh(text) {
        Ok(key) => key.is_encrypted(),
        Err(_) => text.contains("ENCRYPTED") || text.contains("Encryption: aes"),
    }
}
