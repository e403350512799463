//! The wizard, the live panes and the dashboard: events in, commands out.

use std::{io, path::PathBuf, sync::Arc};

use kubewright_model::{Cluster, Command, Event, Operation, Outcome};
use tokio::sync::mpsc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    English,
    Chinese,
}

impl Language {
    pub fn from_locale() -> Self {
        let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        match ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(set) {
            Some(locale) if locale.starts_with("zh") => Self::Chinese,
            _ => Self::English,
        }
    }
}

pub enum Start {
    /// Filled in from the draft or the cluster file, if there is one.
    Wizard,
    Dashboard(Arc<Cluster>),
    /// `apply` or `reset`, which the interface starts itself.
    Run {
        operation: Operation,
        cluster: Arc<Cluster>,
    },
}

pub struct Options {
    pub start: Start,
    /// The cluster file.
    pub file: PathBuf,
    /// Where unsaved answers are kept. Its folder exists.
    pub draft: PathBuf,
    pub language: Language,
    /// Never answers a question of trust.
    pub assume_yes: bool,
    pub accept_new_host_keys: bool,
}

pub struct Exit {
    pub outcome: Outcome,
    /// To be printed once the terminal is restored.
    pub farewell: String,
}

pub async fn run(
    _options: Options,
    _commands: mpsc::UnboundedSender<Command>,
    _events: mpsc::Receiver<Event>,
) -> io::Result<Exit> {
    Err(io::Error::other("the terminal interface is not built yet; use --plain"))
}
