//! For end-to-end tests: a lab per scenario, the product run inside it, and ways to see what it did.

mod camera;
mod outside;
mod picture;
mod scenario;
mod snapshot;
mod terminal;

pub use camera::Camera;
pub use outside::{Capture, PRIVATE_CA, PRIVATE_REGISTRY, PROXY};
pub use scenario::Scenario;
pub use snapshot::{Difference, Snapshot};
pub use terminal::{Terminal, key};
