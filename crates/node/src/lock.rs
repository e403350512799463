//! The lock that keeps two runs off one node. It lasts as long as the node hears from the run.

use std::time::Duration;

use kubewright_model::Failure;
use kubewright_ssh::{Connection, Held};

use crate::{Machine, Pending, Script, login_failure};

/// A run that is silent for this long has lost its power or its link. A live one speaks every ten seconds.
const LAPSE_SECONDS: u32 = 45;

/// Who wants the lock.
#[derive(Clone, Debug)]
pub struct LockOwner {
    pub run_id: String,
    /// Shown to whoever is refused.
    pub description: String,
}

impl LockOwner {
    /// The cause of a refusal.
    pub const REFUSED: &str = "cluster-locked";
}

/// While a link has one, nothing is sent over it without the lock.
pub(crate) struct RunLock {
    lock_owner: LockOwner,
    held: Option<Held>,
    was_held: bool,
}

impl RunLock {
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
            let script = Script::new(include_str!("../scripts/lock.sh"))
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
                return Err(Failure::new(message).caused_by(LockOwner::REFUSED));
            }
            (self.held, self.was_held) = (Some(held), true);
            Ok(())
        })
    }
}

impl Machine {
    /// After a failure too, every command first tries to take the lock, until [`Machine::unlock`].
    pub async fn lock(&self, lock_owner: &LockOwner) -> Result<(), Failure> {
        let wanted = || RunLock { lock_owner: lock_owner.clone(), held: None, was_held: false };
        self.link().lock.lock().await.get_or_insert_with(wanted);
        self.link().connection().await.map(drop)
    }

    pub async fn unlock(&self) {
        let machine = self.clone();
        // A task, so that the claim is withdrawn even once we have stopped waiting.
        let release = tokio::spawn(async move {
            let held = machine.link().lock.lock().await.take()?.held?;
            held.release().await;
            Some(())
        });
        // On a node that has stopped answering, the lock lapses by itself.
        tokio::time::timeout(Duration::from_secs(2), release).await.ok();
    }
}
