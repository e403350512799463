//! etcd.

pub mod members;
pub mod quorum;
