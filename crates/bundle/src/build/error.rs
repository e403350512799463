//! Why a build stopped.

use std::{fmt::Display, path::Path};

use crate::error::printable;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) String);

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

pub(super) fn cannot<'a, E: Display>(verb: &'a str, path: &'a Path) -> impl Fn(E) -> Error + 'a {
    move |error| Error(format!("cannot {verb} {}: {error}", printable(path)))
}
