//! SSH errors as failures.

use std::io;

use kubewright_model::{ChangedHostKey, Failure, FindingId, ids::finding::*};
use kubewright_ssh::{Error, SecretKind};

pub fn login_failure(error: Error) -> Failure {
    let failure = Failure::new(error.to_string()).caused_by(cause_of(&error));
    match error {
        Error::HostKeyChanged {
            host,
            port,
            old_fingerprint,
            old_source,
            new_fingerprint,
            new_key,
        } => {
            let changed = ChangedHostKey {
                host,
                port,
                old_fingerprint,
                old_source,
                new_fingerprint,
                new_key: new_key.into(),
            };
            Failure { changed_host_key: Some(Box::new(changed)), ..failure }
        }
        _ => failure,
    }
}

fn cause_of(error: &Error) -> FindingId {
    match error {
        Error::UnknownName { .. } => SSH_UNKNOWN_NAME,
        Error::Refused { .. } => SSH_REFUSED,
        Error::TimedOut { .. } => SSH_TIMED_OUT,
        Error::Unreachable { .. } => SSH_UNREACHABLE,
        Error::ForwardingRefused { .. } => SSH_FORWARDING_REFUSED,
        Error::Handshake { .. } => SSH_HANDSHAKE_FAILED,
        Error::HostKeyRejected { .. } => SSH_HOST_KEY_UNKNOWN,
        Error::HostKeyChanged { .. } => SSH_HOST_KEY_CHANGED,
        Error::HostKeyRevoked { .. } => SSH_HOST_KEY_REVOKED,
        Error::SecretNeeded { kind: SecretKind::Sudo, .. } => SUDO_NEEDS_PASSWORD,
        Error::SecretNeeded { .. } => SSH_SECRET_NEEDED,
        Error::AuthFailed { .. } => SSH_AUTH_FAILED,
        Error::ShellFailed { .. } => SSH_SHELL_FAILED,
        Error::BecomeFailed { forbidden: true, .. } => SUDO_NOT_ALLOWED,
        Error::BecomeFailed { .. } => SSH_BECOME_FAILED,
        Error::SessionsRefused { .. } => SSH_MAX_SESSIONS,
        Error::Disconnected { .. } => SSH_DISCONNECTED,
        Error::HoldFailed { .. } => SSH_HOLD_FAILED,
        Error::Input { .. } => SSH_INPUT_FAILED,
        Error::Config { .. } => SSH_CONFIG_INVALID,
        Error::File { .. } => SSH_FILE_UNUSABLE,
    }
}

/// Whether the machine was not reached, as opposed to its having refused us.
pub fn is_about_the_link(failure: &Failure) -> bool {
    let causes =
        [SSH_DISCONNECTED, SSH_REFUSED, SSH_TIMED_OUT, SSH_UNREACHABLE, SSH_HANDSHAKE_FAILED];
    failure.cause.is_some_and(|cause| causes.contains(&cause))
}

/// Left to its words alone, a full disk would be taken for the node's.
pub fn jump_host_failure(what: &str, error: &io::Error) -> Failure {
    let is_full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
    Failure {
        cause: is_full.then_some(JUMP_HOST_DISK_FULL),
        ..Failure::new(format!("{what}: {error}"))
    }
}
