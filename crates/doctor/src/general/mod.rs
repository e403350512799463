//! General.

pub mod services;
pub mod strays;
pub mod unknown;
