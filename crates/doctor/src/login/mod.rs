//! Logging in.

pub mod ssh;
pub mod surroundings;
