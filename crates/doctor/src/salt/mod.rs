//! Salt.

pub mod checkup;
pub mod daemon;
pub mod master_key;
pub mod minion;
pub mod minion_key;
pub mod service;
