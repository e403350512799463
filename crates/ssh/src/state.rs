//! What one login learns, for the others to use.

use std::{collections::HashSet, sync::Arc, time::Instant};

use parking_lot::Mutex;
use russh::keys::{PrivateKey, PublicKey};
use tokio::sync::Semaphore;

use crate::{Error, Settings, passwords::Pool, shared::Registry, transport::Link};

pub(crate) struct Shared {
    pub settings: Settings,
    pub passwords: Registry<Pool>,
    pub keys: Registry<Unlocked>,
    pub last_accepted_key: Mutex<Option<PublicKey>>,
    pub host_turns: Registry<tokio::sync::Mutex<()>>,
    pub proxy_starts: Semaphore,
    pub lookups: Semaphore,
    pub bastions: Registry<Bastion>,
    /// Accepted host keys that a read-only folder could not take, by host and port.
    pub unsaved_keys: Mutex<Vec<(String, u16, PublicKey)>>,
    pub noticed: Mutex<HashSet<&'static str>>,
}

/// The outcome of the latest login to a bastion, and when it ended.
pub(crate) type Bastion = tokio::sync::Mutex<Option<(Result<Arc<Link>, Error>, Instant)>>;

/// The outcome of the latest attempt to read a key file, and when it ended.
pub(crate) type Unlocked = tokio::sync::Mutex<Option<(Result<Arc<PrivateKey>, Error>, Instant)>>;
