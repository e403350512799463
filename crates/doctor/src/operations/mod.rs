//! Operations.

pub mod halts;
pub mod unfinished;
