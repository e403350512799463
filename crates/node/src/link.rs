//! The connection to a machine, which is made again when it drops.

use std::{
    path::PathBuf,
    sync::{Arc, PoisonError},
    time::Instant,
};

use futures::future::BoxFuture;
use kubewright_model::Failure;
use kubewright_ssh::{Connection, Connector, Error, Login, Stdin, Stream, Target};
use tokio::sync::Mutex;

use crate::{Pending, lock::RunLock, login_failure};

pub(crate) struct Link {
    pub(crate) connector: Connector,
    pub(crate) target: Target,
    pub(crate) login: Login,
    pub(crate) connection: Mutex<Arc<Connection>>,
    pub(crate) lock: Mutex<Option<RunLock>>,
    /// When the connection was found closed, unless it has been made again.
    pub(crate) away_since: std::sync::Mutex<Option<Instant>>,
    pub(crate) proven_keys: std::sync::Mutex<Vec<PathBuf>>,
}

impl Link {
    pub(crate) fn connection(&self) -> Pending<'_, Arc<Connection>> {
        Box::pin(async move {
            let mut connection = self.connection.lock().await;
            if connection.is_closed() {
                self.set_away_since(self.away_since().or(Some(Instant::now())));
                self.lock.lock().await.iter_mut().for_each(RunLock::give_up);
                let fresh = self.connector.connect(&self.target).await.map_err(login_failure)?;
                *connection = Arc::new(fresh);
            }
            if let Some(lock) = self.lock.lock().await.as_mut() {
                lock.keep(&connection).await?;
            }
            self.set_away_since(None);
            Ok(connection.clone())
        })
    }

    /// It may be closed.
    pub(crate) fn latest_connection(&self) -> BoxFuture<'_, Arc<Connection>> {
        Box::pin(async move { self.connection.lock().await.clone() })
    }

    pub(crate) fn away_since(&self) -> Option<Instant> {
        *self.away_since.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_away_since(&self, time: Option<Instant>) {
        *self.away_since.lock().unwrap_or_else(PoisonError::into_inner) = time;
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
                    return Err(Failure::new(format!(
                        "cannot read: {}",
                        String::from_utf8_lossy(&stderr).trim()
                    )));
                }
                Err(Error::Disconnected { .. }) if !retried => retried = true,
                Err(error) => return Err(login_failure(error)),
            }
        }
    }
}
