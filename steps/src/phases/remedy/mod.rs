//! Phase `remedy`: the actions of the doctor's remedies.

mod etcd_member;
mod identity;
pub(crate) mod procedure;
mod quorum;
mod repairs;
mod reset_node;

pub(crate) use reset_node::reset_claimed;
