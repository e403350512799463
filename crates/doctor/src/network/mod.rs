//! The network.

pub mod addresses;
pub mod cut_off;
pub mod paths;
pub mod pod_network;
pub mod resolver;
