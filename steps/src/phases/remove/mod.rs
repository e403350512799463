//! Phase `remove`: a node's place in etcd and in the API.

pub(crate) mod membership;

pub(crate) use membership::{delete_mirror_pods, delete_node};
