//! One line of editable text, which can be masked and pasted into.

use kubewright_model::printable;
use ratatui::{Frame, layout::Rect, text::Line};
use tui_input::{Input, InputRequest};
use unicode_width::UnicodeWidthStr;

use super::text::{draw_lines, head, span};
use crate::{key::Key, theme};

pub const MASK: &str = "•";

#[derive(Default)]
pub struct TextInput {
    input: Input,
    masked: bool,
}

impl TextInput {
    pub fn new(value: &str, masked: bool) -> Self {
        Self { input: Input::new(value.to_owned()), masked }
    }

    pub fn value(&self) -> &str {
        self.input.value()
    }

    /// Whether `key` changed the text.
    pub fn on_key(&mut self, key: &Key) -> bool {
        let request = match key {
            Key::Paste(text) => return self.paste(text),
            Key::Char(character) => InputRequest::InsertChar(*character),
            Key::Backspace => InputRequest::DeletePrevChar,
            Key::Delete => InputRequest::DeleteNextChar,
            Key::Left | Key::Ctrl('b') => InputRequest::GoToPrevChar,
            Key::Right | Key::Ctrl('f') => InputRequest::GoToNextChar,
            Key::Home | Key::Ctrl('a') => InputRequest::GoToStart,
            Key::End | Key::Ctrl('e') => InputRequest::GoToEnd,
            Key::Ctrl('w') => InputRequest::DeletePrevWord,
            Key::Ctrl('u') => InputRequest::DeleteLine,
            Key::Ctrl('k') => InputRequest::DeleteTillEnd,
            _ => return false,
        };
        self.input.handle(request).is_some_and(|change| change.value)
    }

    fn paste(&mut self, text: &str) -> bool {
        // Spaces around a password may be part of it.
        let text = if self.masked { text.trim_matches('\n') } else { text.trim() };
        let text = printable(text).replace('\n', " ");
        for character in text.chars() {
            self.input.handle(InputRequest::InsertChar(character));
        }
        !text.is_empty()
    }

    /// Draws the text, or `placeholder` when there is none, and puts the cursor in it.
    pub fn draw(&self, frame: &mut Frame, area: Rect, placeholder: &str) {
        if area.is_empty() {
            return;
        }
        let typed = self.value();
        let shown =
            if self.masked { MASK.repeat(typed.chars().count()) } else { typed.replace('\t', " ") };
        let cursor =
            shown.char_indices().nth(self.input.cursor()).map_or(shown.len(), |(at, _)| at);
        let width = usize::from(area.width);
        let hidden = (shown[..cursor].width() + 1).saturating_sub(width);
        let start = if hidden == 0 { 0 } else { head(&shown[..cursor], hidden + 1).len() };
        let text = if typed.is_empty() {
            span(placeholder, theme::MUTED)
        } else {
            span(head(&shown[start..], width), theme::STRONG)
        };
        draw_lines(frame, area, [Line::from(text)]);
        frame.set_cursor_position((area.x + shown[start..cursor].width() as u16, area.y));
    }

    /// As `draw`, after a label.
    pub fn draw_labelled(&self, frame: &mut Frame, area: Rect, label: &str, placeholder: &str) {
        let indent = (label.width() as u16 + 1).min(area.width);
        draw_lines(frame, area, [Line::from(span(label, theme::FOCUS))]);
        self.draw(
            frame,
            Rect { x: area.x + indent, width: area.width - indent, ..area },
            placeholder,
        );
    }
}
