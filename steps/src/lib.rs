//! What is done to nodes: one file per step, and one table per operation.
//!
//! To add a step, write a type that implements one of three traits, and give it a row in `apply.rs`:
//! `Configure` to declare files and a service, `Check` to wait for something to hold, or `Step` itself.

mod adopt;
mod apply;
mod block;
mod check;
mod context;
mod desired;
mod host;
mod jump_host;
mod kubeadm;
mod lb;
mod network;
mod remedy;
mod repos;
mod reset;
mod runtime;
mod salt;
mod site;
mod step;
mod table;
mod template;
mod trust;
mod verify;

pub use apply::apply_tasks;
pub use jump_host::{JumpHost, save_private};
pub use network::flannel_manifest;
pub use remedy::remedy_tasks;
pub use reset::reset_tasks;
pub use site::Site;
