//! What the user did, without the variety of ways in which terminals report it.

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};

/// Not `Debug`: keys spell passwords.
#[derive(Clone, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Paste(String),
    Enter,
    Esc,
    Tab,
    BackTab,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Home,
    End,
    F1,
    WheelUp,
    WheelDown,
}

impl Key {
    /// Esc followed quickly by a letter arrives as one event, and is split again here.
    pub fn of(event: Event) -> Vec<Self> {
        let key = match event {
            Event::Paste(text) => {
                return vec![Self::Paste(text.replace("\r\n", "\n").replace('\r', "\n"))];
            }
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => {
                return vec![Self::WheelUp];
            }
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => {
                return vec![Self::WheelDown];
            }
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            _ => return Vec::new(),
        };
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        vec![match key.code {
            KeyCode::Char('h') if control => Self::Backspace,
            KeyCode::Char('j') if control => Self::Enter,
            KeyCode::Char(letter) if control => Self::Ctrl(letter),
            KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::ALT) => {
                return vec![Self::Esc, Self::Char(letter)];
            }
            KeyCode::Char(letter) => Self::Char(letter),
            KeyCode::Enter => Self::Enter,
            KeyCode::Esc => Self::Esc,
            KeyCode::Tab => Self::Tab,
            KeyCode::BackTab => Self::BackTab,
            KeyCode::Backspace => Self::Backspace,
            KeyCode::Delete => Self::Delete,
            KeyCode::Up => Self::Up,
            KeyCode::Down => Self::Down,
            KeyCode::Left => Self::Left,
            KeyCode::Right => Self::Right,
            KeyCode::PageUp => Self::PageUp,
            KeyCode::PageDown => Self::PageDown,
            KeyCode::Home => Self::Home,
            KeyCode::End => Self::End,
            KeyCode::F(1) => Self::F1,
            _ => return Vec::new(),
        }]
    }

    /// Where this key moves a selection among `count` rows, if it is such a key.
    pub fn select(&self, current: usize, count: usize) -> Option<usize> {
        const PAGE: usize = 10;
        let wanted = match self {
            Self::Up | Self::WheelUp | Self::Char('k') => current.saturating_sub(1),
            Self::Down | Self::WheelDown | Self::Char('j') => current + 1,
            Self::PageUp => current.saturating_sub(PAGE),
            Self::PageDown => current + PAGE,
            Self::Home => 0,
            Self::End => count,
            _ => return None,
        };
        Some(wanted.min(count.saturating_sub(1)))
    }
}
