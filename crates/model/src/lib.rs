//! The words that every other crate shares: plain data, with no I/O.

mod bundle;
mod cluster;
mod command;
mod event;
mod evidence;
mod facts;
mod finding;
mod mask;
mod plan;
mod question;
mod remedy;
mod run;
mod salt;
mod status;
mod survey;
mod version;

pub use bundle::*;
pub use cluster::*;
pub use command::*;
pub use event::*;
pub use evidence::*;
pub use facts::*;
pub use finding::*;
pub use mask::*;
pub use plan::*;
pub use question::*;
pub use remedy::*;
pub use run::*;
pub use salt::*;
pub use status::*;
pub use survey::*;
pub use version::*;
