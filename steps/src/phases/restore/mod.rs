//! Phase `restore`: a control plane that starts from a backup's data.

mod fence;
pub(crate) mod marker;
pub(crate) mod nodes;
pub(crate) mod origin;
pub(crate) mod seed;
pub(crate) mod settings;
pub(crate) mod snapshot;

pub use fence::unaccounted_control_planes;
pub(crate) use marker::Forget;
