//! Phase `reset`: what takes Kubernetes off a machine.

pub(crate) mod balancer;
pub(crate) mod leave;
pub(crate) mod release;
pub(crate) mod salvage;

pub(crate) use balancer::Balancer;
pub(crate) use leave::{Leave, undo_kubeadm};
pub(crate) use release::Release;
pub(crate) use salvage::Salvage;
