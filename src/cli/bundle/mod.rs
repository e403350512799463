//! `bundle`.

use super::{Ending, Flags, refuse};

#[derive(clap::Args)]
pub struct Arguments {}

pub async fn run(_: &Flags, _: Arguments) -> Ending {
    Err(refuse("`bundle` is not supported yet"))
}
