//! SSH errors as failures.

use kubewright_model::{ChangedHostKey, Failure};
use kubewright_ssh::Error;

pub fn login_failure(error: Error) -> Failure {
    let failure = Failure::new(error.to_string()).caused_by(error.id());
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
