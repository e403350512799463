//! Packages.

pub mod database;
pub mod sources;
pub mod supply;
pub mod versions;
