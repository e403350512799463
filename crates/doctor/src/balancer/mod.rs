//! The VIP and the balancer.

pub mod backends;
pub mod haproxy;
pub mod holders;
pub mod keepalived;
pub mod vip;
