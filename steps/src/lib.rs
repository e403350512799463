//! What is done to nodes: one file per step, and one table per operation.
//!
//! To add a step, write a type that implements one of four traits, and give it a row in `apply.rs`:
//! `Configure` to declare files and a service, `Check` to wait for something to hold, `OneShotStep` for what
//! leaves nothing to inspect, or `Step` itself.

mod adopt;
mod apply;
mod backup;
mod block;
mod certs;
mod check;
mod context;
mod desired;
mod diff;
mod drain;
mod edits;
mod host;
mod join_command;
mod jump_host;
mod kubeadm;
mod lb;
mod network;
mod once;
mod quorum;
mod remedy;
mod remove;
mod repos;
mod reset;
mod restore;
mod run_context;
mod runtime;
mod salt;
mod serving;
mod stages;
mod step;
mod table;
mod template;
mod trust;
mod upgrade;
mod verify;
mod wait;

pub use apply::{apply_tasks, file_tasks};
pub use backup::{Backup, Manifest, backup_tasks, dated_name};
pub use certs::renewal_tasks;
pub use drain::DrainRisks;
pub use join_command::join_command;
pub use jump_host::{JumpHost, save_private};
pub use network::flannel_manifest;
pub use quorum::outage_warning;
pub use remedy::remedy_tasks;
pub use remove::removal_tasks;
pub use reset::{Kept, reset_tasks};
pub use restore::{RestorePlan, restore_tasks, unaccounted_control_planes};
pub use run_context::RunContext;
pub use runtime::cni_images;
pub use upgrade::{upgrade_risks, upgrade_tasks};
