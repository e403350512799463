//! A table whose columns are as wide as their contents, and that sheds some when it must.

use std::ops::Range;

use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::text::{draw_lines, fit, span, spread};
use crate::theme;

const WIDEST_COLUMN: usize = 40;

#[derive(Default)]
pub struct Table {
    pub header: Vec<&'static str>,
    /// The last cell of a row takes all the room that is left.
    pub rows: Vec<Vec<Span<'static>>>,
    /// Columns to leave out, in this order, until the rest fit.
    pub optional: &'static [usize],
}

impl Table {
    pub fn draw(self, frame: &mut Frame, area: Rect, selected: Option<usize>) {
        let room = usize::from(area.width).saturating_sub(2);
        let mut widths = self.widths();
        let needs = |widths: &[usize], gap: usize| {
            widths.iter().filter(|width| **width > 0).map(|width| width + gap).sum::<usize>() - gap
        };
        for &column in self.optional {
            if needs(&widths, 1) > room {
                widths[column] = 0;
            }
        }
        let gap = (1..=3).rev().find(|&gap| needs(&widths, gap) <= room).unwrap_or(1);
        let line = |cells: &[Span<'static>], chosen: bool| {
            let mut line = Line::from(theme::pointer(chosen));
            for (column, cell) in cells.iter().enumerate() {
                let is_last = column + 1 == cells.len();
                let style = if chosen { cell.style.patch(theme::STRONG) } else { cell.style };
                if is_last && (widths[column] > 0 || cells.len() < widths.len()) {
                    line.push_span(cell.clone().style(style));
                } else if widths[column] > 0 {
                    line.push_span(span(
                        fit(&cell.content, widths[column]) + &" ".repeat(gap),
                        style,
                    ));
                }
            }
            line
        };
        let header: Vec<_> = self.header.iter().map(|title| span(*title, theme::MUTED)).collect();
        let mut lines = vec![line(&header, false)];
        let height = usize::from(area.height).saturating_sub(1);
        let overflows = self.rows.len() > height;
        let height = height.saturating_sub(overflows.into());
        let shown = window(selected.unwrap_or(0), self.rows.len(), height);
        lines.extend(shown.clone().map(|row| line(&self.rows[row], selected == Some(row))));
        if overflows {
            let place = position(&shown, self.rows.len());
            lines.push(spread(
                Line::default(),
                span(place, theme::MUTED).into(),
                area.width.into(),
            ));
        }
        draw_lines(frame, area, lines);
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths: Vec<usize> = self.header.iter().map(|title| title.width()).collect();
        for row in &self.rows {
            let spills = row.len() < widths.len();
            let measured = row.len().saturating_sub(spills.into());
            for (width, cell) in widths.iter_mut().zip(&row[..measured]) {
                *width = cell.width().min(WIDEST_COLUMN).max(*width);
            }
        }
        widths
    }
}

/// The `height` rows to show out of `count`, with `selected` near the middle.
pub fn window(selected: usize, count: usize, height: usize) -> Range<usize> {
    let first = selected.saturating_sub(height / 2).min(count.saturating_sub(height));
    first..count.min(first + height)
}

pub fn position(shown: &Range<usize>, count: usize) -> String {
    let up = if shown.start > 0 { "↑" } else { "" };
    let down = if shown.end < count { "↓" } else { "" };
    format!("{up}{down} {}-{}/{count}", shown.start + 1, shown.end)
}
