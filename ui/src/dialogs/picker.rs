//! Chooses a path: type it with completion, or walk to it.

use super::state::{Picker, Reply};
use crate::{
    context::Context,
    files::{Job, Listing},
    prelude::*,
    widgets::{
        chrome::{rule, split_top},
        input::TextInput,
        table::window,
    },
};

const HERE: &str = "./";
const UP: &str = "../";

impl Picker {
    pub fn open(
        title: &'static str,
        start: &str,
        takes_folders: bool,
        base: PathBuf,
        cx: &mut Context,
    ) {
        let path = TextInput::new(start, false);
        let picker = Self { title, takes_folders, base, path, listing: None, selected: 0 };
        picker.list(cx);
        cx.open(picker);
    }

    /// The typed path as a folder, with its last slash, and the start of a name.
    fn parts(&self) -> (&str, &str) {
        let typed = self.path.value();
        typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1))
    }

    fn list(&self, cx: &mut Context) {
        cx.file_job(Job::List { base: self.base.clone(), folder: self.parts().0.to_owned() });
    }

    pub fn on_listing(&mut self, listing: Listing) {
        if listing.folder == self.parts().0 {
            self.listing = Some(listing);
        }
    }

    fn current(&self) -> Option<&Listing> {
        self.listing.as_ref().filter(|listing| listing.folder == self.parts().0)
    }

    /// Folders end in a slash.
    fn choices(&self) -> Vec<&str> {
        let start = self.parts().1;
        let mut choices = Vec::new();
        if start.is_empty() {
            choices.extend(self.takes_folders.then_some(HERE));
            choices.push(UP);
        }
        let names = self.current().into_iter().flat_map(|listing| &listing.names);
        let hidden = |name: &str| name.starts_with('.') && !start.starts_with('.');
        choices.extend(
            names.map(String::as_str).filter(|name| name.starts_with(start) && !hidden(name)),
        );
        choices
    }

    pub fn on_key(&mut self, key: &Key, cx: &mut Context) -> Reply<String> {
        let folder = self.parts().0.to_owned();
        let choices = self.choices();
        let chosen = choices.get(self.selected).copied();
        let path = match (key, chosen) {
            (Key::Esc, _) => return Reply::Cancelled,
            (Key::Enter, None) if self.path.value().is_empty() => return Reply::Open,
            (Key::Enter, None) => return Reply::Chose(self.path.value().to_owned()),
            (Key::Enter, Some(HERE)) => {
                return Reply::Chose(match folder.as_str() {
                    "" => ".".to_owned(),
                    "/" => folder,
                    _ => folder.trim_end_matches('/').to_owned(),
                });
            }
            (Key::Enter, Some(name)) if !name.ends_with('/') => return Reply::Chose(folder + name),
            (Key::Tab, Some(HERE) | None) => return Reply::Open,
            (Key::Enter | Key::Tab, Some(UP)) => parent(&folder),
            (Key::Enter | Key::Tab, Some(name)) => format!("{folder}{name}"),
            (
                Key::Up | Key::Down | Key::PageUp | Key::PageDown | Key::WheelUp | Key::WheelDown,
                _,
            ) => {
                self.selected = key.select(self.selected, choices.len()).unwrap_or(0);
                return Reply::Open;
            }
            _ => {
                if self.path.on_key(key) {
                    self.changed(&folder, cx);
                }
                return Reply::Open;
            }
        };
        self.path = TextInput::new(&path, false);
        self.changed(&folder, cx);
        Reply::Open
    }

    fn changed(&mut self, old_folder: &str, cx: &mut Context) {
        self.selected = 0;
        if self.parts().0 != old_folder {
            self.list(cx);
        }
    }

    pub fn hints(&self, cx: &Context) -> Vec<Hint> {
        vec![
            ("Enter", cx.t("open or choose", "打开或选定")),
            ("Tab", cx.t("complete", "补全")),
            ("↑↓", cx.t("move", "移动")),
            ("Esc", cx.t("cancel", "取消")),
        ]
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect, cx: &Context) {
        let inner = Panel::titled(self.title).border(theme::ACCENT).draw_over(frame, area, 16);
        let [top, list] = split_top(inner, 1);
        self.path.draw_labelled(
            frame,
            top,
            cx.t("Path", "路径"),
            cx.t("type, or choose below", "输入或在下方选择"),
        );
        let choices = self.choices();
        let mut lines = vec![rule(inner.width)];
        if let Some(error) = self.current().and_then(|listing| listing.error.as_ref()) {
            lines.push(span(format!("{} {error}", theme::FAILED), theme::BAD).into());
        }
        let height = usize::from(list.height).saturating_sub(lines.len());
        lines.extend(window(self.selected, choices.len(), height).map(|index| {
            let name = choices[index];
            let style = if name.ends_with('/') { theme::ACCENT } else { theme::PLAIN };
            let note = if name == HERE {
                cx.t("  choose this folder", "  选定此文件夹")
            } else {
                ""
            };
            Line::from(vec![
                theme::pointer(index == self.selected),
                span(name, style),
                span(note, theme::MUTED),
            ])
        }));
        draw_lines(frame, list, lines);
    }
}

fn parent(folder: &str) -> String {
    let trimmed = folder.trim_end_matches('/');
    let (above, name) = trimmed.split_at(trimmed.rfind('/').map_or(0, |slash| slash + 1));
    match name {
        "" if folder.starts_with('/') => "/".to_owned(),
        "" | "." | ".." | "~" => format!("{folder}{UP}"),
        _ => above.to_owned(),
    }
}
