//! Which cluster a node is in.

pub mod adoption;
pub mod census;
pub mod edits;
pub mod foreign;
pub mod in_use;
pub mod leftovers;
pub mod rejoin;
pub mod roles;
pub mod settings;
