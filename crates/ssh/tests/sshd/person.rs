//! Someone at the keyboard, with answers ready.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use kubewright_ssh::{
    Connector, Prompter, SecretKind, SecretRequest, SecretString, Settings, UnknownHostKey,
};
use tokio::sync::Barrier;

use crate::machine::HOME;

pub const PINNED: &str = "/home/client/state/known_hosts";

#[derive(Default)]
pub struct Person {
    pub distrustful: bool,
    pub delay: Duration,
    /// Answers about host keys only once this many questions are open.
    pub together: Option<Barrier>,
    pub answers: Mutex<VecDeque<String>>,
    pub keys: Mutex<Vec<UnknownHostKey>>,
    pub requests: Mutex<Vec<SecretRequest>>,
    pub notices: Mutex<Vec<String>>,
}

impl Person {
    pub fn answering(answers: &[&str]) -> Self {
        let answers = answers.iter().map(ToString::to_string).collect();
        Self { answers: Mutex::new(answers), ..Self::default() }
    }

    pub fn distrustful() -> Self {
        Self { distrustful: true, ..Self::default() }
    }

    pub fn sit_down(self) -> (Connector, Arc<Self>) {
        let settings = Settings {
            home: HOME.into(),
            pinned_hosts: PINNED.into(),
            is_read_only: false,
            extra_identities: vec![format!("{HOME}/.ssh/generated").into()],
        };
        let person = Arc::new(self);
        (Connector::new(settings, person.clone()), person)
    }

    pub fn was_asked(&self) -> Vec<SecretKind> {
        self.requests.lock().unwrap().iter().map(|request| request.kind).collect()
    }
}

/// Trusts new hosts and knows no secrets.
pub fn connector() -> Connector {
    Person::default().sit_down().0
}

#[async_trait]
impl Prompter for Person {
    async fn trust(&self, _: &str, key: UnknownHostKey) -> bool {
        self.keys.lock().unwrap().push(key);
        if let Some(barrier) = &self.together {
            barrier.wait().await;
        }
        tokio::time::sleep(self.delay).await;
        !self.distrustful
    }

    async fn secret(&self, _: &str, request: SecretRequest) -> Option<SecretString> {
        self.requests.lock().unwrap().push(request);
        tokio::time::sleep(self.delay).await;
        self.answers.lock().unwrap().pop_front().map(Into::into)
    }

    fn notice(&self, _: &str, text: String) {
        self.notices.lock().unwrap().push(text);
    }
}
