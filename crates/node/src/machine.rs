//! One logged-in machine, whose connection is made again if it drops.

use std::{
    path::Path,
    sync::{Arc, PoisonError},
    time::Duration,
};

use kubewright_model::Failure;
use kubewright_ssh::{Connector, Login, Stdin, Target};
use tokio::sync::Mutex;

use crate::{
    OnLine, Pending, Reply, Script,
    batch::Batcher,
    lines::Lines,
    link::Link,
    lock::{LockOwner, RunLock},
    login_failure,
    script::TIMED_OUT,
};

/// For a command that should be quick. Anything longer is a job.
const RUN_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Machine(Arc<dyn Parts>);

/// Hides the SSH layer's types. In the open, the compiler proves them `Send` anew for every step, which takes minutes.
trait Parts: Send + Sync {
    fn link(&self) -> &Link;
    fn batcher(&self) -> &Batcher;
}

impl Parts for (Arc<Link>, Batcher) {
    fn link(&self) -> &Link {
        &self.0
    }

    fn batcher(&self) -> &Batcher {
        &self.1
    }
}

impl Machine {
    pub fn connect(connector: &Connector, target: Target) -> Pending<'_, Self> {
        Box::pin(async move {
            let connection = connector.connect(&target).await.map_err(login_failure)?;
            let link = Arc::new(Link {
                connector: connector.clone(),
                target,
                login: connection.login().clone(),
                connection: Mutex::new(Arc::new(connection)),
                lock: Mutex::default(),
                away_since: std::sync::Mutex::default(),
                proven_keys: std::sync::Mutex::default(),
            });
            Ok(Self(Arc::new((link.clone(), Batcher::start(link)))))
        })
    }

    pub(crate) fn link(&self) -> &Link {
        self.0.link()
    }

    pub fn login(&self) -> &Login {
        &self.link().login
    }

    /// Runs a script that changes nothing, whatever its exit status.
    pub fn ask<'a>(&'a self, script: &'a Script) -> Pending<'a, Reply> {
        Box::pin(self.0.batcher().ask(script))
    }

    /// Until the result is dropped, a read that has succeeded is not made again. Nothing may be changed meanwhile.
    pub fn remember_reads(&self) -> crate::Remembering {
        self.0.batcher().memory.start()
    }

    /// The standard output of a script that changes nothing and must succeed.
    pub async fn read(&self, script: Script) -> Result<String, Failure> {
        self.ask(&script).await?.into_stdout(&script)
    }

    /// Whether a script that changes nothing succeeds.
    pub async fn test(&self, script: Script) -> Result<bool, Failure> {
        Ok(self.ask(&script).await?.succeeded())
    }

    pub async fn run(&self, script: Script, on_line: OnLine<'_>) -> Result<(), Failure> {
        let run = self.run_with_input(&script, Stdin::None, on_line);
        tokio::time::timeout(RUN_LIMIT, run)
            .await
            .map_err(|_| script.failure(TIMED_OUT, Vec::new()))?
    }

    pub(crate) fn run_with_input<'a>(
        &'a self,
        script: &'a Script,
        stdin: Stdin,
        on_line: OnLine<'a>,
    ) -> Pending<'a, ()> {
        Box::pin(async move {
            let mut lines = Lines::new(on_line);
            let connection = self.link().connection().await?;
            let status = connection
                .run(&script.render(), stdin, &mut |stream, bytes| lines.push(stream, bytes))
                .await;
            let tail = lines.into_tail();
            match status.map_err(login_failure)? {
                0 => Ok(()),
                status => Err(script.failure(status, tail)),
            }
        })
    }

    /// Logs in afresh with `key` alone, and becomes root.
    pub fn prove_key<'a>(&'a self, key: &'a Path) -> Pending<'a, ()> {
        Box::pin(async move {
            self.link()
                .connector
                .connect_with_key_only(&self.link().target, key)
                .await
                .map_err(login_failure)?;
            self.link()
                .proven_keys
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(key.to_owned());
            Ok(())
        })
    }

    pub fn has_proven(&self, key: &Path) -> bool {
        self.link()
            .proven_keys
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .any(|proven| proven == key)
    }

    /// Trusts a host key that was read from the machine over this connection.
    pub fn pin_host_key(&self, key: &str) -> Result<(), Failure> {
        self.link()
            .connector
            .pin_host_key(&self.login().host, self.login().port, key)
            .map_err(login_failure)
    }
}

impl Machine {
    /// After a failure too, every command first tries to take the lock, until [`Machine::unlock`].
    pub async fn lock(&self, lock_owner: &LockOwner) -> Result<(), Failure> {
        let wanted = || RunLock::new(lock_owner.clone());
        self.link().lock.lock().await.get_or_insert_with(wanted);
        self.link().connection().await.map(drop)
    }

    pub async fn unlock(&self) {
        let machine = self.clone();
        // A task, so that the claim is withdrawn even once we have stopped waiting.
        let release = tokio::spawn(async move {
            let lock = machine.link().lock.lock().await.take()?;
            lock.release().await;
            Some(())
        });
        // On a node that has stopped answering, the lock lapses by itself.
        tokio::time::timeout(Duration::from_secs(2), release).await.ok();
    }
}
