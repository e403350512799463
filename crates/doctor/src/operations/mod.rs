//! Operations.

pub mod halts;
