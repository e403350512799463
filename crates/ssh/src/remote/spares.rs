//! Loaders that are started before they are needed, so that a script takes one round trip.
//!
//! From nothing it takes three: sshd grants the session, then takes input only once it has started the command.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::{sync::oneshot, task::JoinHandle};

use super::{
    output::Event,
    shell::{Loader, Shell},
};

/// Two keep up with scripts in sequence, as a new one takes two round trips.
const WAITING: usize = 3;

/// Dropping this ends the loaders.
pub(crate) struct Spares {
    shell: Shell,
    waiting: Mutex<VecDeque<Spare>>,
}

struct Spare {
    call: oneshot::Sender<()>,
    task: JoinHandle<Option<Loader>>,
}

impl Spares {
    pub fn start(shell: Shell) -> Self {
        let spares = Self { shell, waiting: Mutex::default() };
        spares.refill();
        spares
    }

    /// None if there is none to be had. Once all have failed or ended by themselves, no more are started.
    pub async fn take(&self) -> Option<Loader> {
        loop {
            let Spare { call, task } = self.waiting.lock().pop_front()?;
            let _may_have_ended = call.send(());
            if let Ok(Some(loader)) = task.await {
                self.refill();
                return Some(loader);
            }
        }
    }

    fn refill(&self) {
        // A prompt that the end of a run cuts off would count as a wrong password.
        if self.shell.path.asks_password || self.shell.sessions.is_crowded() {
            return;
        }
        let mut waiting = self.waiting.lock();
        while waiting.len() < WAITING {
            let (call, called) = oneshot::channel();
            waiting.push_back(Spare {
                call,
                task: tokio::spawn(stand_by(self.shell.clone(), called)),
            });
        }
    }
}

/// Gives its session up as soon as the server is short of them.
async fn stand_by(shell: Shell, called: oneshot::Receiver<()>) -> Option<Loader> {
    let mut loader = shell.start_in(shell.sessions.request().await.ok()??).await.ok()?;
    tokio::select! {
        biased;
        () = async { while !matches!(loader.output.next().await, Event::End) {} } => None,
        call = called => call.ok().map(|()| loader),
        () = shell.sessions.crowded() => None,
    }
}
