//! Data goes to standard output, and messages to standard error.
//!
//! A reader that has gone away, such as `head` or a hung-up terminal, must not abort a build.

use std::io::Write;

use kubewright_model::printable;

pub fn data(text: &str) {
    writeln!(std::io::stdout().lock(), "{}", printable(text)).ok();
}

pub fn message(text: &str) {
    writeln!(std::io::stderr().lock(), "{}", printable(text)).ok();
}
