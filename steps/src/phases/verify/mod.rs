//! Phase `verify`: proof that the cluster works, using only kubeadm's own images.

mod api;
mod dns;
mod etcd;
mod pod_network;
mod pods;
mod ready;

pub(crate) use api::Api;
pub(crate) use dns::{Dns, DnsSpread};
pub(crate) use etcd::Etcd;
pub(crate) use pod_network::PodNetwork;
pub(crate) use ready::Ready;
