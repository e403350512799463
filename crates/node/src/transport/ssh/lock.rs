//! The lock that keeps two runs off one node. It lasts as long as the node hears from the run.

use kubewright_model::{Failure, ids::finding};
use kubewright_ssh::{Connection, Held};

use crate::{Pending, Script, login_failure, transport::LockOwner};

/// A run that is silent for this long has lost its power or its link. A live one speaks every ten seconds.
const LAPSE_SECONDS: u32 = 45;

/// While a link has one, nothing is sent over it without the lock.
pub(crate) struct RunLock {
    lock_owner: LockOwner,
    held: Option<Held>,
    was_held: bool,
}

impl RunLock {
    pub(crate) fn new(lock_owner: LockOwner) -> Self {
        Self { lock_owner, held: None, was_held: false }
    }

    pub(crate) async fn release(self) {
        if let Some(held) = self.held {
            held.release().await;
        }
    }

    /// For a lock whose connection has gone.
    pub(crate) fn give_up(&mut self) {
        self.held = None;
    }

    /// Takes the lock unless it is held. It can lapse on an open connection too, as when the jump host sleeps.
    pub(crate) fn keep<'a>(&'a mut self, connection: &'a Connection) -> Pending<'a, ()> {
        Box::pin(async move {
            if self.held.as_ref().is_some_and(Held::is_alive) {
                return Ok(());
            }
            let script = Script::new(include_str!("../../../scripts/lock.sh"))
                .arg(&self.lock_owner.run_id)
                .arg(&self.lock_owner.description)
                .arg(LAPSE_SECONDS)
                .arg(self.was_held);
            let (reply, held) = connection.hold(&script.render()).await.map_err(login_failure)?;
            if reply.trim() != "taken" {
                let message = format!(
                    "another run holds the cluster: {}. If it has died, its lock clears within {LAPSE_SECONDS} s.",
                    reply.trim()
                );
                return Err(Failure::new(message).caused_by(finding::CLUSTER_LOCKED));
            }
            (self.held, self.was_held) = (Some(held), true);
            Ok(())
        })
    }
}
