//! Pure rules from evidence to findings.
//!
//! A diagnosis has two parts. Its entry in `causes/` says what it means, what to do, and which log
//! lines give it away; that alone teaches [`explain`]. To detect it on nodes too, write a function in
//! `rules/` and add it to the table in `rules/mod.rs`.
//!
//! Rules do no I/O. One that wants to see something asks the `RuleContext` for a probe and gives up; the
//! caller of [`diagnose`] collects the probes and calls again.

mod causes;
mod certainty;
mod context;
mod diagnose;
mod edits;
mod explain;
mod input;
mod named;
mod pattern;
#[cfg(test)]
mod reference;
mod report;
mod resemblance;
mod rules;
mod supply;
mod symptoms;

pub use certainty::certain_failure;
pub use diagnose::diagnose;
pub use edits::edited_files;
pub use explain::explain;
pub use input::{Diagnosis, DiagnosisInput, Stage};
pub use supply::supply;
