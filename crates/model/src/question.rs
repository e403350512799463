//! Questions that only the admin can answer. Each parks only the node that asks it.

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::Risk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Question {
    /// First contact with a host. Answered by `Yes` or `No`.
    HostKey { host: String, port: u16, algorithm: String, fingerprint: String },
    /// Answered by `Secret` or `No`. `subject` is `user@host`, or the path of a key.
    Secret { secret: SecretKind, subject: String, prompt: String, echo: bool, retry: bool },
    /// Answered by `Yes` or `No`. With `type_to_confirm`, `Yes` takes typing that word.
    Confirm { text: String, risk: Risk, type_to_confirm: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SecretKind {
    Password,
    Sudo,
    Su,
    Passphrase,
    Challenge,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Yes,
    No,
    Secret(SecretString),
    /// There is no terminal, and no flag decides it.
    Unavailable,
}
