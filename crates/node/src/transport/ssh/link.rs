//! The connection to a machine, which is made again when it drops.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use kubewright_model::{Failure, failure};
use kubewright_ssh::{Connection, Connector, Error, Login, Stdin, Stream, Target};
use tokio::sync::Mutex;

use super::lock::RunLock;
use crate::{Pending, login_failure};

/// How long a node may be away before its work counts as failed.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);
pub(super) const RECONNECT_PAUSE: Duration = Duration::from_secs(2);

pub(crate) struct Link {
    pub(crate) connector: Connector,
    pub(crate) target: Target,
    pub(crate) login: Login,
    /// With the number of those before it.
    pub(crate) connection: Mutex<(usize, Arc<Connection>)>,
    pub(crate) lock: Mutex<Option<RunLock>>,
    /// When the connection was found closed, unless it has been made again.
    away_since: parking_lot::Mutex<Option<Instant>>,
}

impl Link {
    pub(crate) async fn open(connector: &Connector, target: Target) -> Result<Self, Failure> {
        let connection = connector.connect(&target).await.map_err(login_failure)?;
        Ok(Self {
            connector: connector.clone(),
            target,
            login: connection.login().clone(),
            connection: Mutex::new((0, Arc::new(connection))),
            lock: Mutex::default(),
            away_since: Default::default(),
        })
    }

    pub(crate) fn connection(&self) -> Pending<'_, Arc<Connection>> {
        Box::pin(async move {
            let (number, connection) = &mut *self.connection.lock().await;
            if connection.is_closed() {
                self.set_away_since(self.away_since().or(Some(Instant::now())));
                self.lock.lock().await.iter_mut().for_each(RunLock::give_up);
                let fresh = self.connector.connect(&self.target).await.map_err(login_failure)?;
                (*number, *connection) = (*number + 1, Arc::new(fresh));
            }
            if let Some(lock) = self.lock.lock().await.as_mut() {
                lock.keep(connection).await?;
            }
            self.set_away_since(None);
            Ok(connection.clone())
        })
    }

    pub(crate) fn away_since(&self) -> Option<Instant> {
        *self.away_since.lock()
    }

    fn set_away_since(&self, time: Option<Instant>) {
        *self.away_since.lock() = time;
    }

    /// The standard output of a script that is safe to run twice.
    pub(crate) async fn capture(&self, text: &str) -> Result<Vec<u8>, Failure> {
        let mut retried = false;
        loop {
            let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
            let mut collect = |stream: Stream, bytes: &[u8]| match stream {
                Stream::Stdout => stdout.extend_from_slice(bytes),
                Stream::Stderr => stderr.extend_from_slice(bytes),
            };
            match self.connection().await?.run(text, Stdin::None, &mut collect).await {
                Ok(0) => return Ok(stdout),
                Ok(_) => {
                    return Err(failure!(
                        "cannot read: {}",
                        String::from_utf8_lossy(&stderr).trim()
                    ));
                }
                Err(Error::Disconnected { .. }) if !retried => retried = true,
                Err(error) => return Err(login_failure(error)),
            }
        }
    }
}
