//! Phase `backup`: an etcd snapshot and the PKI, in one file on the jump host.

pub(crate) mod archive;
mod manifest;
pub(crate) mod storage;
pub(crate) mod stored;
pub(crate) mod take;

pub use archive::Backup;
pub use manifest::Manifest;
pub(crate) use manifest::members;
pub use storage::{dated_name, remove_partial_files};
