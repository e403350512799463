//! A machine as an API: facts, files, units, packages, long commands and kubectl. No policy.
//!
//! Everything goes through a [`Script`]. Reads that are asked for at the same time share one round trip.

pub mod apt;
mod batch;
pub mod certificates;
pub mod checksums;
mod download;
mod error;
pub mod etcd;
mod facts;
pub mod files;
pub mod http;
pub mod images;
mod job;
pub mod kube;
mod lines;
mod link;
mod lock;
mod machine;
mod memory;
pub mod net;
mod outage;
mod probes;
mod room;
pub mod salt;
mod script;
pub mod units;
mod upload;

pub use error::login_failure;
pub use kubewright_ssh as ssh;
pub use lock::LockOwner;
pub use machine::Machine;
pub use memory::Remembering;
pub use probes::probe_script;
pub use script::{Reply, Script};

/// Receives a command's output as it comes.
pub type OnLine<'a> = &'a (dyn Fn(&str) + Send + Sync);

/// Says which cluster a node belongs to.
pub const RECORD: &str = "/var/lib/kubewright/node.json";

/// Made on the node itself the moment its init or join succeeds.
pub const COMPLETED: &str = "/var/lib/kubewright/completed";

/// A boxed future. Unboxed, the SSH layer's state machines are compiled again inside every step that awaits them.
pub type Pending<'a, T> = futures::future::BoxFuture<'a, Result<T, kubewright_model::Failure>>;
