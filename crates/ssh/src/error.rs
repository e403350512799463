use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::SecretKind;

/// Each message is a full sentence that says what to do next.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("The name {host} does not resolve. Check its spelling, or use the machine's address.")]
    UnknownName { host: String },

    #[error(
        "{host} refused the connection on port {port}. Check that sshd is running there and \
         listens on that port."
    )]
    Refused { host: String, port: u16 },

    #[error(
        "{host} did not answer on port {port} within {seconds} seconds. Check that the machine is \
         on and that no firewall drops SSH."
    )]
    TimedOut { host: String, port: u16, seconds: u64 },

    #[error("Port {port} of {host} cannot be reached: {reason}. Check the address and the route.")]
    Unreachable { host: String, port: u16, reason: String },

    #[error(
        "The bastion {bastion} does not forward connections to port {port} of {host}. Check \
         AllowTcpForwarding and PermitOpen in its sshd_config."
    )]
    ForwardingRefused { bastion: String, host: String, port: u16 },

    #[error(
        "The SSH handshake with port {port} of {host} failed: {reason}. Check that this is an SSH \
         server, and read its log."
    )]
    Handshake { host: String, port: u16, reason: String },

    #[error(
        "The host key of {host} ({fingerprint}) is not known and was not accepted. Compare it with \
         the one on the machine's console, then accept it."
    )]
    HostKeyRejected { host: String, port: u16, fingerprint: String },

    #[error(
        "The host key of {host} has changed from {old_fingerprint} ({old_source}) to \
         {new_fingerprint}. The machine was reinstalled, or another one answers in its place. \
         Check the new key on its console before you accept it."
    )]
    HostKeyChanged {
        host: String,
        port: u16,
        old_fingerprint: String,
        /// `file:line`
        old_source: String,
        new_fingerprint: String,
        /// OpenSSH text, for [`crate::Connector::pin_host_key`].
        new_key: Box<str>,
    },

    #[error(
        "The host key of {host} ({fingerprint}) is revoked in {revoked_in}. Give the machine new \
         host keys."
    )]
    HostKeyRevoked { host: String, port: u16, fingerprint: String, revoked_in: String },

    #[error("{}", secret_needed(*kind, subject))]
    SecretNeeded { kind: SecretKind, subject: String },

    #[error("Could not log in as {user} on {host}: {reason}.")]
    AuthFailed { user: String, host: String, reason: String },

    #[error(
        "{user} logged in on {host} but could not run a command: {reason}. Check that \
         `ssh {user}@{host} true` works."
    )]
    ShellFailed { user: String, host: String, reason: String },

    #[error("{user} could not become root on {host}: {reason}.")]
    BecomeFailed {
        user: String,
        host: String,
        reason: String,
        /// The user lacks the right, as opposed to the password.
        forbidden: bool,
    },

    #[error("{host} refuses to open another SSH session. Set MaxSessions to 2 or more there.")]
    SessionsRefused { host: String },

    #[error(
        "The connection to {host} was lost: {reason}. Check the network and the machine, then try \
         again."
    )]
    Disconnected { host: String, reason: String },

    #[error("A script on {host} ended with status {status} before it printed a line: {stderr}")]
    HoldFailed { host: String, status: u32, stderr: String },

    #[error("The input for a command on {host} could not be sent: {reason}.")]
    Input { host: String, reason: String },

    #[error("The SSH settings cannot be used: {reason}.")]
    Config { reason: String },

    #[error("Cannot use {}: {reason}.", path.display())]
    File { path: PathBuf, reason: String },
}

impl Error {
    pub(crate) fn file(path: &Path, reason: impl Display) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn config(reason: impl Display) -> Self {
        Self::Config { reason: reason.to_string() }
    }

    pub(crate) fn disconnected(host: &str, reason: impl Display) -> Self {
        Self::Disconnected { host: host.to_owned(), reason: reason.to_string() }
    }
}

fn secret_needed(kind: SecretKind, subject: &str) -> String {
    let how = "Type it in a terminal, or supply it from an environment variable or a file.";
    match kind {
        SecretKind::Password => format!("{subject} needs a password, and none was given. {how}"),
        SecretKind::Sudo => {
            format!("sudo needs the password of {subject}, and none was given. {how}")
        }
        SecretKind::Su => {
            format!("{subject} has no sudo and needs root's password for su. {how}")
        }
        SecretKind::Passphrase => format!(
            "The key {subject} needs its passphrase. Type it in a terminal, or load the key with \
             ssh-add."
        ),
        SecretKind::Challenge => {
            format!("{subject} asks a question, such as a one-time code. Answer it in a terminal.")
        }
    }
}
