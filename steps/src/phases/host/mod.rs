//! Phase `host`: the operating system as Kubernetes wants it.

mod hostname;
mod hosts;
mod kernel;
mod resolver;
mod swap;
mod time;

pub(crate) use hostname::Hostname;
pub(crate) use hosts::{Hosts, hosts_files};
pub(crate) use kernel::{Modules, Sysctls};
pub(crate) use resolver::Resolver;
pub(crate) use swap::Swap;
pub(crate) use time::{Time, await_clock, wants_chrony};
