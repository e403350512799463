//! Styles and marks named by meaning. Views draw for the best terminal; `Abilities` then brings
//! the finished frame down to what the real one can show.

use kubewright_model::{Risk, Severity};
use ratatui::{
    buffer::Buffer,
    style::{Color, Modifier, Style},
    text::Span,
};

use crate::language::{is_utf8, locale};

// Mid-tones, which can be read on white and on black. No background is ever set.
const BLUE: Color = Color::Indexed(33);
const GREEN: Color = Color::Indexed(35);
const AMBER: Color = Color::Indexed(172);
const RED: Color = Color::Indexed(203);
const GREY: Color = Color::Indexed(244);

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const MUTED: Style = Style::new().fg(GREY);
pub const ACCENT: Style = Style::new().fg(BLUE);
pub const FOCUS: Style = ACCENT.add_modifier(Modifier::BOLD);
pub const BADGE: Style = FOCUS.add_modifier(Modifier::REVERSED);
pub const GOOD: Style = Style::new().fg(GREEN);
pub const WARNING: Style = Style::new().fg(AMBER);
pub const BAD: Style = Style::new().fg(RED);
pub const MATCH: Style = WARNING.add_modifier(Modifier::REVERSED);
/// Laid over a screen while a dialog has the keys.
pub const BEHIND: Style = MUTED.remove_modifier(Modifier::BOLD.union(Modifier::REVERSED));

pub const DONE: &str = "✓";
pub const FAILED: &str = "✗";
pub const PENDING: &str = "·";
pub const WAITING: &str = "○";
pub const POINTER: &str = "▸";
pub const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];

pub fn severity(severity: Severity) -> Span<'static> {
    match severity {
        Severity::Error => Span::styled("✗ ", BAD),
        Severity::Warning => Span::styled("! ", WARNING),
        Severity::Info => Span::styled("i ", ACCENT),
    }
}

pub fn done() -> Span<'static> {
    Span::styled("✓ ", GOOD)
}

pub fn pointer(selected: bool) -> Span<'static> {
    Span::styled(if selected { "▸ " } else { "  " }, FOCUS)
}

pub fn risk(risk: Risk) -> Style {
    match risk {
        Risk::Safe => GOOD,
        Risk::Disruptive | Risk::Trust => WARNING,
        Risk::Destructive => BAD,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    None,
    Basic,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    pub colours: Colours,
    pub unicode: bool,
}

impl Abilities {
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name| variable(name).is_some_and(|value| !value.is_empty());
        let term = variable("TERM").unwrap_or_default();
        let serial = term.starts_with("vt") || term == "dumb";
        let colours = if set("NO_COLOR") || serial {
            Colours::None
        } else if term.contains("256") || (set("COLORTERM") && term != "screen") {
            Colours::Full
        } else {
            Colours::Basic
        };
        let unicode = is_utf8(&locale("LC_CTYPE", &variable)) && term != "linux" && !serial;
        Self { colours, unicode }
    }

    pub fn adapt(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if let Some(substitute) = cell.symbol().chars().find_map(|c| self.substitute(c)) {
                cell.set_char(substitute);
            }
            cell.fg = match (self.colours, cell.fg) {
                (Colours::Full, colour) => colour,
                (Colours::Basic, BLUE) => Color::Cyan,
                (Colours::Basic, GREEN) => Color::Green,
                (Colours::Basic, AMBER) => Color::Yellow,
                (Colours::Basic, RED) => Color::Red,
                _ => Color::Reset,
            };
        }
    }

    fn substitute(self, character: char) -> Option<char> {
        Some(match character {
            ' '..='~' => return None,
            // The last guard between a node's output and the terminal.
            '\0'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
            _ if self.unicode => return None,
            '─' | '░' | '◐' => '-',
            '━' => '=',
            '│' | '┃' | '◑' => '|',
            '\u{2500}'..='\u{257f}' | '✓' => '+',
            '█' => '#',
            '◓' => '\\',
            '◒' => '/',
            '✗' | '×' => 'x',
            '·' => '.',
            '○' => 'o',
            '•' | '●' => '*',
            '▸' | '›' | '→' => '>',
            '‹' | '←' => '<',
            '↑' => '^',
            '↓' => 'v',
            '…' => '~',
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(variables: &[(&str, &str)]) -> (Colours, bool) {
        let found = Abilities::detect(|name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        });
        (found.colours, found.unicode)
    }

    #[test]
    fn each_terminal_gets_what_it_can_show() {
        let utf8 = ("LANG", "en_GB.UTF-8");
        assert_eq!(detect(&[("TERM", "tmux-256color"), utf8]), (Colours::Full, true));
        assert_eq!(detect(&[("TERM", "screen"), utf8]), (Colours::Basic, true));
        assert_eq!(detect(&[("TERM", "linux"), utf8]), (Colours::Basic, false));
        assert_eq!(detect(&[("TERM", "vt220"), utf8]), (Colours::None, false));
        assert_eq!(detect(&[("TERM", "xterm"), utf8, ("LC_ALL", "C")]), (Colours::Basic, false));
        assert_eq!(detect(&[("TERM", "xterm-256color"), ("NO_COLOR", "1")]).0, Colours::None);
    }
}
