//! Operations.

pub mod halts;
pub mod timers;
pub mod unfinished;
