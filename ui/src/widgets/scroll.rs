//! A scroll position. Only drawing knows how much fits, so drawing is what bounds it.

use std::cell::Cell;

use ratatui::{Frame, layout::Rect, text::Line};

use super::{
    table::position,
    text::{draw_lines, span},
};
use crate::{key::Key, theme};

#[derive(Default)]
pub struct Scroll {
    top: Cell<usize>,
    last_top: Cell<usize>,
    page: Cell<usize>,
}

impl Scroll {
    /// Whether `key` was one that scrolls.
    pub fn on_key(&mut self, key: &Key) -> bool {
        let (top, page) = (self.top.get(), self.page.get().max(1));
        let wanted = match key {
            Key::Up | Key::Char('k') => top.saturating_sub(1),
            Key::Down | Key::Char('j') => top + 1,
            Key::WheelUp => top.saturating_sub(3),
            Key::WheelDown => top + 3,
            Key::PageUp => top.saturating_sub(page),
            Key::PageDown => top + page,
            Key::Home => 0,
            Key::End => usize::MAX,
            _ => return false,
        };
        self.top.set(wanted.min(self.last_top.get()));
        true
    }

    pub fn top(&self) -> usize {
        self.top.get()
    }

    pub fn is_at_end(&self) -> bool {
        self.top.get() >= self.last_top.get()
    }

    pub fn jump(&self, top: usize) {
        self.top.set(top);
    }

    /// Records what fits, and returns the first line to show.
    pub fn bound(&self, last_top: usize, page: usize) -> usize {
        self.last_top.set(last_top);
        self.page.set(page);
        self.top.set(self.top.get().min(last_top));
        self.top.get()
    }

    /// When `lines` do not fit, the last row says how many there are.
    pub fn draw(&self, frame: &mut Frame, area: Rect, lines: Vec<Line<'static>>) {
        let count = lines.len();
        let overflows = count > area.height.into();
        let height = usize::from(area.height).saturating_sub(overflows.into());
        let top = self.bound(count.saturating_sub(height), height);
        let place = overflows.then(|| {
            let text = format!("PgUp PgDn {}", position(&(top..top + height), count));
            Line::from(span(text, theme::MUTED)).right_aligned()
        });
        draw_lines(frame, area, lines.into_iter().skip(top).take(height).chain(place));
    }
}
