//! The machine.

pub mod clocks;
pub mod clones;
pub mod kernel;
pub mod machine;
