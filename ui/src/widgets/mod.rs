//! The parts that screens are made of. None knows about clusters.

pub mod chrome;
pub mod input;
pub mod scroll;
pub mod table;
pub mod text;
