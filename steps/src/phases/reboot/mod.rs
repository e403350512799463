//! Patch night: a node's updates, and its reboot.

mod boot;
mod updates;

pub(crate) use boot::Reboot;
pub(crate) use updates::{FetchUpdates, InstallUpdates};
