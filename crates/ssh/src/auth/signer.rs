//! Signing for a login: by the agent, or with a key file that is unlocked at most once.

use std::{path::Path, sync::Arc, time::Instant};

use russh::keys::ssh_encoding::Encode;
use russh::keys::{
    HashAlg, PrivateKey,
    agent::{AgentIdentity, AgentSessionBinding, client::AgentClient},
    decode_secret_key,
    signature::Signer as _,
    ssh_key::private::KeypairData,
};
use secrecy::ExposeSecret;

use super::identities::{Identity, is_encrypted};
use crate::{Error, SecretKind, SecretRequest, transport::Dialer};

const PASSPHRASE_TRIES: usize = 3;

pub(super) async fn unlock(dialer: &Dialer<'_>, path: &Path) -> Result<Arc<PrivateKey>, Error> {
    let asked_at = Instant::now();
    let entry = dialer.shared.keys.get(&path.to_string_lossy());
    let mut entry = entry.lock().await;
    match &*entry {
        // Those who waited for the same answer share a refusal too.
        Some((outcome, ended)) if outcome.is_ok() || *ended > asked_at => outcome.clone(),
        _ => {
            let text = std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
            if !is_encrypted(&text) {
                let key = decode_secret_key(&text, None);
                return key.map(Arc::new).map_err(|_| Error::file(path, "it holds no private key"));
            }
            let outcome = decrypt(dialer, path, text).await.map(Arc::new);
            *entry = Some((outcome.clone(), Instant::now()));
            outcome
        }
    }
}

async fn decrypt(dialer: &Dialer<'_>, path: &Path, text: String) -> Result<PrivateKey, Error> {
    let (kind, subject) = (SecretKind::Passphrase, path.display().to_string());
    for attempt in 0..PASSPHRASE_TRIES {
        let prompt = format!("Passphrase for {subject}");
        let request = SecretRequest {
            kind,
            subject: subject.clone(),
            prompt,
            echo: false,
            retry: attempt > 0,
        };
        let Some(passphrase) = dialer.asker.secret(request).await else {
            return Err(Error::SecretNeeded { kind, subject });
        };
        let text = text.clone();
        let slow_by_design = move || decode_secret_key(&text, Some(passphrase.expose_secret()));
        if let Ok(Ok(key)) = tokio::task::spawn_blocking(slow_by_design).await {
            return Ok(key);
        }
    }
    Err(Error::file(path, "the passphrase is wrong"))
}

pub(super) enum SignFailure {
    LinkLost,
    Key(Error),
}

impl From<russh::SendError> for SignFailure {
    fn from(_: russh::SendError) -> Self {
        Self::LinkLost
    }
}

/// Is called only once the server has said that it would accept the key, so a passphrase is never
/// asked in vain.
pub(super) struct Signer<'a> {
    pub dialer: &'a Dialer<'a>,
    pub identity: &'a Identity,
    pub binding: Option<AgentSessionBinding>,
}

impl russh::Signer for Signer<'_> {
    type Error = SignFailure;

    async fn auth_sign(
        &mut self,
        key: &AgentIdentity,
        hash: Option<HashAlg>,
        message: Vec<u8>,
    ) -> Result<Vec<u8>, SignFailure> {
        if (self.identity.in_agent || self.identity.certificate.is_some())
            && let Some(signed) = self.by_agent(key, hash, &message).await
        {
            return Ok(signed);
        }
        let Some(path) = &self.identity.path else {
            let socket = self.dialer.hop.agent.as_deref().unwrap_or(Path::new("the agent"));
            return Err(SignFailure::Key(Error::file(socket, "the agent refused to sign")));
        };
        let private = unlock(self.dialer, path).await.map_err(SignFailure::Key)?;
        append_signature(&private, hash, message).ok_or_else(|| {
            SignFailure::Key(Error::file(path, "this type of key works only through ssh-agent"))
        })
    }
}

impl Signer<'_> {
    async fn by_agent(
        &self,
        key: &AgentIdentity,
        hash: Option<HashAlg>,
        message: &[u8],
    ) -> Option<Vec<u8>> {
        let mut agent = AgentClient::connect_uds(self.dialer.hop.agent.as_ref()?).await.ok()?;
        if let Some(binding) = &self.binding {
            let _unknown_to_older_agents = agent.bind_session(binding, false).await;
        }
        if let Ok(signed) = agent.sign_request(key, hash, message.to_vec()).await {
            return Some(signed);
        }
        // The certificate may be a file, with only its key in the agent.
        self.identity.certificate.as_ref()?;
        agent.sign_request(&key.public_key().into_owned().into(), hash, message.to_vec()).await.ok()
    }
}

fn append_signature(
    key: &PrivateKey,
    hash: Option<HashAlg>,
    mut message: Vec<u8>,
) -> Option<Vec<u8>> {
    let signature = match key.key_data() {
        KeypairData::Rsa(pair) => (pair, hash).try_sign(&message),
        _ => key.try_sign(&message),
    };
    signature.ok()?.encode_prefixed(&mut message).ok()?;
    Some(message)
}
