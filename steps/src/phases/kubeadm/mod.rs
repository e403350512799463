//! Phases `init` and `join`: kubeadm, and what it leaves for us to finish.

mod command;
pub(crate) mod config;
pub(crate) mod flags;
mod images;
mod init;
mod join;
mod kubeconfig;
mod labels;
mod registration;
pub(crate) mod reserved;
pub(crate) mod static_pods;
pub(crate) mod tokens;

pub(crate) use command::run_unchecked;
pub(crate) use images::required_images;
pub(crate) use init::Init;
pub(crate) use join::{Join, SHARED_PKI};
pub use kubeconfig::refresh_kubeconfig;
pub(crate) use kubeconfig::{Kubeconfig, ROOT_KUBECONFIG};
pub(crate) use labels::Labels;
pub(crate) use registration::{await_registration, live_node};
pub(crate) use tokens::Revoke;
