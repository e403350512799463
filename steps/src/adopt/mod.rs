//! Taking over nodes that something else has built on.

use crate::table::Row;

pub(crate) fn rows() -> Vec<Row> {
    Vec::new()
}
