//! From a target to a connection, sharing what one login learns with the others.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use russh::keys::PublicKey;
use tokio::sync::Semaphore;

use crate::{
    Connection, Error, Login, Prompter, SecretKind, Settings, Target,
    auth::{self, KeyChoice},
    config::{self, Destination, Hop, under_home},
    hostkeys::pinned,
    passwords::Attempts,
    prompt::Asker,
    remote::{elevate::Elevation, sessions::Sessions, shell::Shell, spares::Spares},
    shared::Registry,
    state::Shared,
    transport::{Dialer, Link},
};

/// Proxy commands tend to lead to one bastion, whose MaxStartups is ten by default.
const PROXY_STARTS_AT_ONCE: usize = 6;
const LOOKUPS_AT_ONCE: usize = 16;

/// Clones share passwords, unlocked keys and connections to bastions.
#[derive(Clone)]
pub struct Connector {
    shared: Arc<Shared>,
    prompter: Arc<dyn Prompter>,
}

impl Connector {
    pub fn new(settings: Settings, prompter: Arc<dyn Prompter>) -> Self {
        let shared = Shared {
            settings,
            passwords: Registry::default(),
            keys: Registry::default(),
            last_accepted_key: Mutex::default(),
            host_turns: Registry::default(),
            proxy_starts: Semaphore::new(PROXY_STARTS_AT_ONCE),
            lookups: Semaphore::new(LOOKUPS_AT_ONCE),
            bastions: Registry::default(),
            unsaved_keys: Default::default(),
            noticed: Mutex::default(),
        };
        Self { shared: Arc::new(shared), prompter }
    }

    /// Logs in, and proves that the login can become root.
    pub async fn connect(&self, target: &Target) -> Result<Connection, Error> {
        let Settings { home, extra_identities, .. } = &self.shared.settings;
        let named = target.identity_file.as_ref().map(|path| under_home(home, path));
        let keys = KeyChoice { named, extra: extra_identities.clone(), only_named: false };
        Box::pin(self.connect_with(target, keys)).await
    }

    /// Like [`Self::connect`], but the node is offered `key` and nothing else.
    pub async fn connect_with_key_only(
        &self,
        target: &Target,
        key: &Path,
    ) -> Result<Connection, Error> {
        let named = Some(under_home(&self.shared.settings.home, key));
        let keys = KeyChoice { named, extra: Vec::new(), only_named: true };
        Box::pin(self.connect_with(target, keys)).await
    }

    /// Replaces the host's pinned key. It outranks the user's files, except for `@revoked`.
    /// `host` and `port` are those of an [`Error`] or a [`Login`].
    pub fn pin_host_key(
        &self,
        host: &str,
        port: u16,
        openssh_public_key: &str,
    ) -> Result<(), Error> {
        let key = PublicKey::from_openssh(openssh_public_key.trim())
            .map_err(|_| Error::config(format!("the key given for {host} is not a public key")))?;
        pinned::set(&self.shared.settings.pinned_hosts, host, port, &key)
    }

    async fn connect_with(&self, target: &Target, keys: KeyChoice) -> Result<Connection, Error> {
        let shared = &*self.shared;
        let asker = &Asker { prompter: self.prompter.clone(), label: target.label.clone() };
        let (bastions, hop) = self.route(target, asker).await?;
        let mut through = None;
        let mut chain = String::new();
        for bastion in &bastions {
            chain.push_str(&format!("{}:{},", bastion.subject(), bastion.port));
            through = Some(self.bastion(&chain, bastion, through.as_deref(), &keys, asker).await?);
        }

        let dialer =
            Dialer { shared, asker, hop: &hop, through: through.as_deref(), is_bastion: false };
        let passwords = self.passwords(&hop.user, &hop).configured(target.password.clone());
        let entered = auth::log_in(&dialer, keys, passwords).await?;
        let sessions = Sessions::new(entered.link);
        let elevation =
            Elevation { shared, asker, target, hop: &hop, login_password: entered.password };
        let as_user = Shell::new(sessions.clone(), hop.user.clone());
        // Root's loaders are ready by the time that the login has proven to be root.
        let early = (hop.user == "root").then(|| Spares::start(as_user.clone()));
        let (found, round_trip) = tokio::join!(elevation.find(as_user), round_trip(&sessions.link));
        let (shell, server_address) = found?;
        let spares = early.filter(|_| shell.path.tool.is_none());
        let spares = spares.unwrap_or_else(|| Spares::start(shell.clone()));

        let login = Login {
            round_trip: round_trip?,
            via_bastion: through.is_some() || hop.proxy_command.is_some(),
            host_key: sessions.link.fingerprint.clone(),
            method: entered.method,
            server_address,
            user: hop.user,
            host: hop.host,
            port: hop.port,
        };
        Ok(Connection::new(login, shell, spares))
    }

    async fn route(&self, target: &Target, asker: &Asker) -> Result<(Vec<Hop>, Hop), Error> {
        let _slot = self.shared.lookups.acquire().await;
        let (bastions, node) =
            config::route(&self.shared.settings.home, Destination::of(target)).await?;
        for notice in bastions.iter().chain([&node]).flat_map(|hop| &hop.ignored) {
            let is_news = self.shared.noticed.lock().insert(notice);
            if is_news {
                asker.notice((*notice).to_owned());
            }
        }
        Ok((bastions, node))
    }

    /// One login serves every node behind a bastion.
    async fn bastion(
        &self,
        chain: &str,
        hop: &Hop,
        through: Option<&Link>,
        node_keys: &KeyChoice,
        asker: &Asker,
    ) -> Result<Arc<Link>, Error> {
        let asked_at = Instant::now();
        let entry = self.shared.bastions.get(chain);
        let mut entry = entry.lock().await;
        match &*entry {
            Some((Ok(link), _)) if !link.handle.is_closed() => return Ok(link.clone()),
            // Those who waited for this login share its failure instead of repeating it.
            Some((Err(error), ended)) if *ended > asked_at => return Err(error.clone()),
            _ => {}
        }
        let dialer = Dialer { shared: &self.shared, asker, hop, through, is_bastion: true };
        // The node's key may fit and gives nothing away; its password is never tried here.
        let keys =
            KeyChoice { extra: node_keys.named.iter().cloned().collect(), ..Default::default() };
        let entered = auth::log_in(&dialer, keys, self.passwords(chain, hop)).await;
        let outcome = entered.map(|entered| Arc::new(entered.link));
        *entry = Some((outcome.clone(), Instant::now()));
        outcome
    }

    fn passwords(&self, pool: &str, hop: &Hop) -> Attempts {
        let pool = self.shared.passwords.get(&format!("Login {pool}"));
        Attempts::new(pool, SecretKind::Password, hop.subject(), hop.port)
    }
}

/// The second ping counts, as the first waits for PAM to set up the session.
async fn round_trip(link: &Link) -> Result<Duration, Error> {
    link.handle.send_ping().await.map_err(|_| link.lost())?;
    let pinged = Instant::now();
    link.handle.send_ping().await.map_err(|_| link.lost())?;
    Ok(pinged.elapsed())
}
