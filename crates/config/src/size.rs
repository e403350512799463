//! The limit on a file's size.

use crate::{MAX_BYTES, Problem};

pub(crate) fn check_size(bytes: usize) -> Result<(), Problem> {
    if bytes > MAX_BYTES {
        return Err(Problem::error(
            "",
            format!("larger than the limit of {} MB", MAX_BYTES / 1_000_000),
        ));
    }
    Ok(())
}
