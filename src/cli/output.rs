//! Data goes to standard output, and messages to standard error.
//!
//! A reader that has gone away, such as `head` or a hung-up terminal, must not abort a build.

use std::io::Write;

use kubewright_model::{Outcome, printable};

pub fn data(text: &str) {
    writeln!(std::io::stdout().lock(), "{}", printable(text)).ok();
}

pub fn message(text: &str) {
    writeln!(std::io::stderr().lock(), "{}", printable(text)).ok();
}

/// An `Err` has been reported already.
pub(super) type Ending<T = Outcome> = Result<T, Outcome>;

pub(super) fn refuse(why: impl std::fmt::Display) -> Outcome {
    message(&format!("error: {why}"));
    Outcome::BadInput
}
