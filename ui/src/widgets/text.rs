//! Fitting text to cells: Chinese takes two to a character.

use std::time::Duration;

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};
use textwrap::core::Word;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    let text = text.into();
    let breaks_rows = |c| matches!(c, '\t' | '\n');
    Span::styled(
        if text.contains(breaks_rows) { text.replace(breaks_rows, " ") } else { text },
        style,
    )
}

/// The longest start of `text` that fits in `width` cells.
pub fn head(text: &str, width: usize) -> &str {
    let mut used = 0;
    let overflow = text.char_indices().find(|(_, character)| {
        used += character.width().unwrap_or(0);
        used > width
    });
    overflow.map_or(text, |(index, _)| &text[..index])
}

/// `text` in exactly `width` cells.
pub fn fit(text: &str, width: usize) -> String {
    let shown = if text.width() > width && width > 0 {
        format!("{}…", head(text, width - 1))
    } else {
        head(text, width).to_owned()
    };
    let padding = " ".repeat(width.saturating_sub(shown.width()));
    shown + &padding
}

/// Keeps the end, which is what tells one path from another.
pub fn tail(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let start = text.char_indices().map(|(at, _)| at).find(|&at| text[at..].width() < width);
    format!("…{}", start.map_or("", |at| &text[at..]))
}

pub fn clip(mut line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() <= width {
        return line;
    }
    let mut room = width;
    for span in &mut line.spans {
        if span.width() >= room {
            span.content = fit(&format!("{}…", span.content), room).into();
        }
        room = room.saturating_sub(span.width());
    }
    line
}

/// `left` and `right` at the two ends of `width` cells. `left` gives way.
pub fn spread(left: Line<'static>, right: Line<'static>, width: usize) -> Line<'static> {
    let room = width.saturating_sub(right.width());
    let mut line = clip(left, room.saturating_sub(usize::from(right.width() > 0)));
    line.push_span(" ".repeat(room.saturating_sub(line.width())));
    line.spans.extend(right.spans);
    line
}

/// One line to a row, with an ellipsis wherever one is cut.
pub fn draw_lines(frame: &mut Frame, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
    for (row, line) in area.rows().zip(lines) {
        frame.render_widget(clip(line, area.width.into()), row);
    }
}

/// A line may break after spaces, and beside any Chinese character except before its punctuation.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let is_wide = |character: char| character.width() == Some(2);
    let pairs = line.chars().zip(line.char_indices().skip(1));
    let breaks = pairs.filter_map(move |(before, (at, after))| {
        let apart = before == ' ' || is_wide(before) || is_wide(after);
        (apart && before != '（' && !" ，。、：；？）".contains(after)).then_some(at)
    });
    let mut start = 0;
    Box::new(
        breaks
            .chain([line.len()])
            .map(move |end| Word::from(&line[std::mem::replace(&mut start, end)..end])),
    )
}

/// Paragraphs wrapped as they are added, so that their height is known before they are drawn.
pub struct Prose {
    pub width: usize,
    pub lines: Vec<Line<'static>>,
}

impl Prose {
    pub fn new(width: u16) -> Self {
        Self { width: width.into(), lines: Vec::new() }
    }

    pub fn add(&mut self, text: &str, style: Style) {
        self.item(Span::raw(""), text, style);
    }

    /// A paragraph that hangs from `mark`.
    pub fn item(&mut self, mark: Span<'static>, text: &str, style: Style) {
        let indent = mark.width();
        let text = text.replace('\t', " ");
        let options = textwrap::Options::new(self.width.saturating_sub(indent).max(1))
            .word_separator(textwrap::WordSeparator::Custom(words))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let mut mark = Some(mark);
        for row in textwrap::wrap(&text, options) {
            let lead = mark.take().unwrap_or_else(|| Span::raw(" ".repeat(indent)));
            self.lines.push(Line::from(vec![lead, span(row, style)]));
        }
    }

    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| line.width() > 0) {
            self.lines.push(Line::default());
        }
    }

    pub fn height(&self) -> u16 {
        self.lines.len().try_into().unwrap_or(u16::MAX)
    }

    pub fn draw(self, frame: &mut Frame, area: Rect) {
        draw_lines(frame, area, self.lines);
    }
}

pub fn clock(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    }
}

pub fn bytes(count: u64) -> String {
    let (unit, shift) = match count {
        ..0x10_0000 => ("KiB", 10),
        0x10_0000..0x4000_0000 => ("MiB", 20),
        0x4000_0000..0x100_0000_0000 => ("GiB", 30),
        _ => ("TiB", 40),
    };
    let amount = count as f64 / (1u64 << shift) as f64;
    format!("{amount:.*} {unit}", usize::from(amount < 9.95))
}

/// The first few of `names`, and how many more there are.
pub fn some_of<S: AsRef<str>>(names: &[S], most: usize) -> String {
    let shown: Vec<&str> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} +{more}", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_never_split_or_overrun() {
        assert_eq!(fit("节点一二", 6), "节点… ");
        assert_eq!(fit("节点", 5), "节点 ");
        assert_eq!(tail("/srv/离线包", 6), "…线包");
        for width in 0..12 {
            let line = Line::from(vec![Span::raw("ab"), Span::raw("节点一"), Span::raw("cd")]);
            assert_eq!(clip(line, width).width(), width.min(10));
        }
    }

    #[test]
    fn chinese_wraps_without_spaces() {
        let mut prose = Prose::new(10);
        prose.item(Span::raw("! "), "控制平面节点需要两个核心", Style::new());
        let rows: Vec<String> = prose.lines.iter().map(ToString::to_string).collect();
        assert_eq!(rows, ["! 控制平面", "  节点需要", "  两个核心"]);
    }
}
