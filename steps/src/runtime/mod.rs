//! Phases `containerd` and `kubernetes`: what runs containers on a node.

mod containerd;
mod images;
mod kubelet;
mod registries;

pub(crate) use containerd::Containerd;
pub(crate) use images::Images;
pub(crate) use kubelet::{Kubelet, held_packages};

pub(crate) const CRI_SOCKET: &str = "unix:///run/containerd/containerd.sock";
