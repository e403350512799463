//! A live node's turn out of service: whether the cluster can spare it, its drain, and the proof that it is back.

mod pods;
mod spare;
mod vacate;

pub(crate) use pods::PodsRun;
pub(crate) use spare::await_spare;
pub(crate) use vacate::{Reason, Vacate};
