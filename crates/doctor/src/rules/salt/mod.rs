//! Any Salt minion or master that is found, whoever set it up.

use crate::{inquiry::Inquiry, report::Report};

pub fn findings(_: &Inquiry) -> Option<Vec<Report>> {
    None
}
