//! Logins against a real OpenSSH server. Each test runs in namespaces of its own, with its own
//! accounts, sudoers and loopback network; see `machine`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod bastions;
mod become_root;
mod config;
mod failures;
mod host_keys;
mod keys;
mod machine;
mod passwords;
mod person;
mod running;
