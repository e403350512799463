//! What surrounds a screen's content: the title row, boxes, progress bars and key hints.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Padding},
};
use unicode_width::UnicodeWidthStr;

use super::text::{clip, draw_lines, span, spread};
use crate::theme;

/// A key, and what it does here.
pub type Hint = (&'static str, &'static str);

pub fn title_row(frame: &mut Frame, area: Rect, title: Vec<Span<'static>>, right: Line<'static>) {
    let mut left = Line::from(vec![span(" kubewright ", theme::BADGE), Span::raw(" ")]);
    left.spans.extend(title);
    draw_lines(frame, area, [spread(left, right, usize::from(area.width).saturating_sub(1))]);
}

fn padded(mut line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() > 0 {
        line = clip(line, width.saturating_sub(2));
        line.spans.insert(0, Span::raw(" "));
        line.push_span(" ");
    }
    line
}

pub struct Panel {
    title: Line<'static>,
    corner: Line<'static>,
    border: Style,
    heavy: bool,
}

impl Panel {
    pub fn new(title: impl Into<Line<'static>>) -> Self {
        Self { title: title.into(), corner: Line::default(), border: theme::MUTED, heavy: false }
    }

    pub fn titled(title: impl Into<String>) -> Self {
        Self::new(span(title, theme::STRONG))
    }

    pub fn corner(self, corner: impl Into<Line<'static>>) -> Self {
        Self { corner: corner.into(), ..self }
    }

    pub fn border(self, border: Style) -> Self {
        Self { border, ..self }
    }

    /// A heavy line marks the focus without relying on colour.
    pub fn heavy(self, heavy: bool) -> Self {
        Self { heavy, ..self }
    }

    /// Returns the room inside.
    pub fn draw(self, frame: &mut Frame, area: Rect) -> Rect {
        let room = usize::from(area.width).saturating_sub(3);
        let corner = padded(self.corner, room / 2);
        let title = padded(self.title, room - corner.width());
        let uncoloured = Style::reset();
        let block = Block::bordered()
            .border_type(if self.heavy { BorderType::Thick } else { BorderType::Rounded })
            .border_style(self.border)
            .padding(Padding::horizontal(1))
            .title(title.style(uncoloured))
            .title(corner.style(uncoloured).right_aligned());
        let inner = block.inner(area);
        frame.render_widget(block, area);
        inner
    }

    /// Draws over the middle of `area`, with `height` rows inside if there is room.
    pub fn draw_over(self, frame: &mut Frame, area: Rect, height: u16) -> Rect {
        let size = (dialog_width(area) + 4, height.saturating_add(2));
        let place = area.centered(Constraint::Length(size.0), Constraint::Length(size.1));
        // The margin also removes any wide character that would straddle the border.
        let margin = place.outer(Margin::new(2, 1));
        frame.render_widget(Clear, margin.intersection(area));
        self.heavy(true).draw(frame, place)
    }
}

/// The room for text inside a dialog.
pub fn dialog_width(area: Rect) -> u16 {
    area.width.saturating_sub(4).min(100)
}

pub fn split_top(area: Rect, rows: u16) -> [Rect; 2] {
    area.layout(&Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)]))
}

pub fn split_bottom(area: Rect, rows: u16) -> [Rect; 2] {
    area.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(rows)]))
}

pub fn bar(done: u64, total: u64, width: usize, style: Style) -> [Span<'static>; 2] {
    let filled = (done.min(total) * width as u64).checked_div(total).unwrap_or(0) as usize;
    [span("█".repeat(filled), style), span("░".repeat(width - filled), theme::MUTED)]
}

pub fn rule(width: u16) -> Line<'static> {
    span("─".repeat(width.into()), theme::MUTED).into()
}

/// As many of `hints` as fit, in order, and then `last` at the right edge.
pub fn hint_row(frame: &mut Frame, area: Rect, hints: &[Hint], last: Option<Hint>) {
    let spans = |(key, action): Hint| {
        [span(format!(" {key} "), theme::FOCUS), span(format!("{action} "), theme::PLAIN)]
    };
    let right: Line = last.into_iter().flat_map(spans).collect();
    let mut room = usize::from(area.width).saturating_sub(right.width() + 1);
    let fitting = hints.iter().take_while(|(key, action)| {
        room.checked_sub(key.width() + action.width() + 3).map(|left| room = left).is_some()
    });
    let left: Line = fitting.copied().flat_map(spans).collect();
    draw_lines(frame, area, [spread(left, right, area.width.into())]);
}
