//! Questions for the person at the keyboard.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownHostKey {
    pub host: String,
    pub port: u16,
    pub algorithm: String,
    pub fingerprint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SecretKind {
    Password,
    Sudo,
    Su,
    Passphrase,
    /// Any other question from the server, such as a one-time code.
    Challenge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretRequest {
    pub kind: SecretKind,
    /// `user@host`, or the path of a key.
    pub subject: String,
    pub prompt: String,
    /// Whether the answer may be shown as it is typed.
    pub echo: bool,
    /// Whether an earlier answer was refused.
    pub retry: bool,
}

/// Called concurrently for different nodes. An answer may take any length of time.
#[async_trait]
pub trait Prompter: Send + Sync {
    async fn trust(&self, label: &str, key: UnknownHostKey) -> bool;
    /// `None` when nobody can answer.
    async fn secret(&self, label: &str, request: SecretRequest) -> Option<SecretString>;
    fn notice(&self, label: &str, text: String);
}

/// The prompter, speaking for one node.
#[derive(Clone)]
pub(crate) struct Asker {
    pub prompter: Arc<dyn Prompter>,
    pub label: String,
}

impl Asker {
    pub async fn trust(&self, key: UnknownHostKey) -> bool {
        self.prompter.trust(&self.label, key).await
    }

    pub async fn secret(&self, request: SecretRequest) -> Option<SecretString> {
        self.prompter.secret(&self.label, request).await
    }

    pub fn notice(&self, text: String) {
        self.prompter.notice(&self.label, text);
    }
}

/// The end of what another program said, as one line that cannot steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    const LIMIT: usize = 400;
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    let line = words.join(" ");
    line.chars().skip(line.chars().count().saturating_sub(LIMIT)).collect()
}
