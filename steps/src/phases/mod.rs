//! The steps, in one folder for each phase that the user sees.

pub(crate) mod adopt;
pub(crate) mod backup;
pub(crate) mod certs;
pub(crate) mod drain;
pub(crate) mod etcd;
pub(crate) mod host;
pub(crate) mod kubeadm;
pub(crate) mod lb;
pub(crate) mod network;
pub(crate) mod quorum;
pub(crate) mod remedy;
pub(crate) mod remove;
pub(crate) mod repos;
pub(crate) mod reset;
pub(crate) mod restore;
pub(crate) mod runtime;
pub(crate) mod salt;
pub(crate) mod security;
pub(crate) mod serving;
pub(crate) mod settings;
pub(crate) mod timers;
pub(crate) mod trust;
pub(crate) mod upgrade;
pub(crate) mod verify;
