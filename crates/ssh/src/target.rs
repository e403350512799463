//! What the caller says about a machine and about the jump host.

use std::path::PathBuf;

use secrecy::SecretString;

/// How a user other than root becomes root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Become {
    Sudo,
    Su,
}

/// A machine to log in to. What is left out comes from the user's SSH configuration.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The node's name, passed to the prompter.
    pub label: String,
    /// An address, a name or an alias.
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub identity_file: Option<PathBuf>,
    /// As for `ssh -J`; `none` overrides the SSH configuration.
    pub proxy_jump: Option<String>,
    pub password: Option<SecretString>,
    pub become_password: Option<SecretString>,
    /// `None` tries sudo, then su.
    pub become_method: Option<Become>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder that holds `.ssh`.
    pub home: PathBuf,
    /// A known_hosts file of our own. Accepted keys go here, never into the user's files.
    pub pinned_hosts: PathBuf,
    /// `pinned_hosts` cannot be written, so a new host key is trusted for this run only.
    pub is_read_only: bool,
    /// Private keys to offer to nodes, if they exist.
    pub extra_identities: Vec<PathBuf>,
}
