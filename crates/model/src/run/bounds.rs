//! Keeps durations from going negative, and lists from growing without end.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;

/// Zero if the clock was set back in between.
pub fn time_between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

pub(super) fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
