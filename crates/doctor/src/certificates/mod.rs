//! Certificates and tokens.

pub mod join;
pub mod validity;
