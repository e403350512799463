//! Programs that only some scenarios run on the jump host.

use std::ffi::OsString;

use anyhow::Result;

use super::cache::part;
use super::debian::{RECIPE, SUITE, bootstrap};

const PACKAGES: &str = "tcpdump tinyproxy-bin";

/// The words that run `usr/bin/NAME` with Debian's libraries, whatever this machine has.
pub fn network_tool(name: &str) -> Result<Vec<OsString>> {
    let packages: Vec<_> = PACKAGES.split(' ').collect();
    let root = part("network-tools", &[&RECIPE, &PACKAGES], |out, _| {
        bootstrap(out, "extract", SUITE, &packages)
    })?;
    let libraries = ["lib", "usr/lib"].map(|folder| root.join(folder).join("x86_64-linux-gnu"));
    Ok(vec![
        libraries[0].join("ld-linux-x86-64.so.2").into(),
        "--library-path".into(),
        std::env::join_paths(&libraries)?,
        root.join("usr/bin").join(name).into(),
    ])
}
