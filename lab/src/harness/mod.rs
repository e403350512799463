//! For end-to-end tests: a lab per scenario, the product run inside it, and ways to see what it did.

mod scenario;
mod snapshot;
mod terminal;

pub use scenario::Scenario;
pub use snapshot::{Difference, Snapshot};
pub use terminal::{Terminal, key};
