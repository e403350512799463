//! The lock that keeps two runs off one node. It lasts as long as the run's connection does.

use std::time::Duration;

use kubewright_model::Failure;
use kubewright_ssh::{Connection, Held};

use crate::{Machine, Pending, Script, login_failure};

/// Who wants the lock.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub run_id: String,
    /// Shown to whoever is refused.
    pub description: String,
}

impl Claimant {
    /// The cause of a refusal.
    pub const REFUSED: &str = "cluster-locked";
}

pub(crate) struct RunLock {
    pub(crate) claimant: Claimant,
    held: Held,
}

impl RunLock {
    pub(crate) fn take(connection: &Connection, claimant: Claimant) -> Pending<'_, Self> {
        Box::pin(async move {
            let script = Script::new(include_str!("../scripts/lock.sh"))
                .arg(&claimant.run_id)
                .arg(&claimant.description);
            let (reply, held) = connection.hold(&script.render()).await.map_err(login_failure)?;
            match reply.trim() {
                "taken" => Ok(Self { claimant, held }),
                holder => Err(Failure::new(format!("another run holds the cluster: {holder}"))
                    .caused_by(Claimant::REFUSED)),
            }
        })
    }
}

impl Machine {
    pub async fn lock(&self, claimant: &Claimant) -> Result<(), Failure> {
        let connection = self.link().connection().await?;
        let mut lock = self.link().lock.lock().await;
        if lock.is_none() {
            *lock = Some(RunLock::take(&connection, claimant.clone()).await?);
        }
        Ok(())
    }

    pub async fn unlock(&self) {
        let lock = self.link().lock.lock().await.take();
        if let Some(lock) = lock {
            // On a node that has stopped answering, the lock lapses by itself.
            tokio::time::timeout(Duration::from_secs(2), lock.held.release()).await.ok();
        }
    }
}
