//! Other shapes of cluster and site, each built in a lab of its own.

mod awkward;
mod headless;
mod isolated;
mod online;
mod playbook;
mod single;
