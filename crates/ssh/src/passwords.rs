//! Which password to try next, without locking an account.
//!
//! A password that no machine has accepted yet is tried on one machine at a time. Each login gets
//! one guess that nobody typed for it, and stops after two refusals: pam_faillock locks at three.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OwnedMutexGuard;

use crate::{SecretKind, SecretRequest, prompt::Asker};

const REFUSALS_ALLOWED: usize = 2;

/// The passwords of accounts that may well share one, such as root on every node.
#[derive(Default)]
pub(crate) struct Pool {
    records: Mutex<Vec<Record>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

struct Record {
    password: SecretString,
    accepted_by: HashSet<String>,
    refused_by: HashSet<String>,
}

impl Record {
    fn holds(&self, password: &SecretString) -> bool {
        self.password.expose_secret() == password.expose_secret()
    }
}

/// Why there is no password to try.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum NoPassword {
    NotGiven,
    Refused,
    /// Other machines refused the configured password and none accepted it.
    Withheld,
}

impl NoPassword {
    /// `None` if no password was ever at hand.
    pub fn reason(&self, what: &str) -> Option<String> {
        match self {
            Self::NotGiven => None,
            Self::Refused => Some(format!("{what} was refused")),
            Self::Withheld => Some(format!(
                "{what} was refused by two other machines and was not tried here, so as not to \
                 lock the account"
            )),
        }
    }
}

enum Guess {
    Proven(SecretString),
    Unproven(SecretString),
    Withheld,
    Nothing,
}

/// One account's way through the passwords of its pool.
pub(crate) struct Attempts {
    pool: Arc<Pool>,
    request: SecretRequest,
    /// Tells apart accounts that differ only in port.
    account: String,
    configured: Option<SecretString>,
    likely: Option<SecretString>,
    /// Handed out and not judged yet; it survives a lost connection.
    current: Option<SecretString>,
    last_refused: Option<SecretString>,
    refusals: usize,
    turn: Option<OwnedMutexGuard<()>>,
}

impl Attempts {
    pub fn new(pool: Arc<Pool>, kind: SecretKind, subject: String, port: u16) -> Self {
        let prompt = match kind {
            SecretKind::Sudo => format!("sudo password for {subject}"),
            SecretKind::Su => format!("Root's password, for su from {subject}"),
            _ => format!("Password for {subject}"),
        };
        Self {
            pool,
            account: format!("{subject}:{port}"),
            request: SecretRequest { kind, subject, prompt, echo: false, retry: false },
            configured: None,
            likely: None,
            current: None,
            last_refused: None,
            refusals: 0,
            turn: None,
        }
    }

    /// The password that the user's settings name.
    pub fn configured(self, configured: Option<SecretString>) -> Self {
        Self { configured, ..self }
    }

    /// A password of the same account that served another purpose.
    pub fn likely(self, likely: Option<SecretString>) -> Self {
        Self { likely, ..self }
    }

    pub async fn next(&mut self, asker: &Asker) -> Result<SecretString, NoPassword> {
        let password = match self.current.take() {
            Some(password) => password,
            None => self.choose(asker).await.inspect_err(|_| self.turn = None)?,
        };
        Ok(self.current.insert(password).clone())
    }

    /// Returns the password that was accepted, if one was on trial.
    pub fn accepted(&mut self) -> Option<SecretString> {
        let password = self.judge(true);
        self.refusals = 0;
        self.turn = None;
        password
    }

    pub fn refused(&mut self) {
        if let Some(password) = self.judge(false) {
            self.last_refused = Some(password);
            self.refusals += 1;
        }
    }

    /// The login failed, but another answer may have been the wrong one.
    pub fn doubted(&mut self) {
        self.refusals += usize::from(self.current.take().is_some());
    }

    async fn choose(&mut self, asker: &Asker) -> Result<SecretString, NoPassword> {
        if self.refusals >= REFUSALS_ALLOWED {
            return Err(NoPassword::Refused);
        }
        if let Guess::Proven(password) = self.guess() {
            return Ok(password);
        }
        if self.turn.is_none() {
            self.turn = Some(self.pool.turn.clone().lock_owned().await);
        }
        let unanswered = match self.guess() {
            Guess::Proven(password) => {
                self.turn = None;
                return Ok(password);
            }
            Guess::Unproven(password) => return Ok(password),
            Guess::Withheld => NoPassword::Withheld,
            Guess::Nothing if self.refusals > 0 => NoPassword::Refused,
            Guess::Nothing => NoPassword::NotGiven,
        };
        let retry = unanswered != NoPassword::NotGiven;
        let typed = asker.secret(SecretRequest { retry, ..self.request.clone() }).await;
        let refused = self.last_refused.as_ref().map(ExposeSecret::expose_secret);
        typed.filter(|typed| refused != Some(typed.expose_secret())).ok_or(unanswered)
    }

    fn guess(&self) -> Guess {
        if self.refusals > 0 {
            return Guess::Nothing;
        }
        let records = self.pool.records.lock();
        let record_of = |password| records.iter().find(|record| record.holds(password));
        if let Some(own) = records.iter().find(|record| record.accepted_by.contains(&self.account))
        {
            return Guess::Proven(own.password.clone());
        }
        let best_proven = records
            .iter()
            .filter(|record| !record.accepted_by.is_empty())
            .filter(|record| !record.refused_by.contains(&self.account))
            .max_by_key(|record| record.accepted_by.len());
        let mut nothing = Guess::Nothing;
        if let Some(password) = &self.configured {
            match record_of(password) {
                Some(record) if !record.accepted_by.is_empty() => {
                    return Guess::Proven(password.clone());
                }
                // Most likely a typing mistake, which the user has since corrected.
                Some(_) if best_proven.is_some() => {}
                Some(record)
                    if record.refused_by.len() >= REFUSALS_ALLOWED
                        && !record.refused_by.contains(&self.account) =>
                {
                    nothing = Guess::Withheld;
                }
                _ => return Guess::Unproven(password.clone()),
            }
        } else if let Some(password) = &self.likely {
            match record_of(password) {
                None => return Guess::Unproven(password.clone()),
                Some(record) if !record.accepted_by.is_empty() => {
                    return Guess::Proven(password.clone());
                }
                Some(_) => {}
            }
        }
        best_proven.map_or(nothing, |record| Guess::Proven(record.password.clone()))
    }

    fn judge(&mut self, accepted: bool) -> Option<SecretString> {
        let password = self.current.take()?;
        let mut records = self.pool.records.lock();
        let index =
            records.iter().position(|record| record.holds(&password)).unwrap_or_else(|| {
                let (accepted_by, refused_by) = Default::default();
                records.push(Record { password: password.clone(), accepted_by, refused_by });
                records.len() - 1
            });
        let Record { accepted_by, refused_by, .. } = &mut records[index];
        let (joins, leaves) =
            if accepted { (accepted_by, refused_by) } else { (refused_by, accepted_by) };
        joins.insert(self.account.clone());
        leaves.remove(&self.account);
        Some(password)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correction_typed_for_one_machine_serves_the_rest() {
        let pool = Arc::new(Pool::default());
        let login = |host: &str| {
            Attempts::new(pool.clone(), SecretKind::Password, host.into(), 22)
                .configured(Some("mistyped".into()))
        };
        let mut first = login("a");
        first.current = Some("mistyped".into());
        first.refused();
        first.current = Some("right".into());
        first.accepted();
        assert!(
            matches!(login("b").guess(), Guess::Proven(password) if password.expose_secret() == "right")
        );
    }
}
