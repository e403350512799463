//! Lays out the whole frame: the screen, any news and dialog over it, and the key hints below.

use ratatui::layout::Margin;

use super::{App, Screen};
use crate::{
    dialogs::Dialog,
    prelude::*,
    widgets::chrome::{hint_row, split_bottom},
};

/// 80x24 is what the screens are made for. tmux's status line takes a row of that.
const SMALLEST: (u16, u16) = (72, 20);

impl App {
    /// Also notes what the user has now been shown, since only that may be answered.
    pub fn draw(&mut self, frame: &mut Frame) {
        let area = frame.area();
        self.too_small = area.width < SMALLEST.0 || area.height < SMALLEST.1;
        if self.too_small {
            return self.draw_too_small(frame);
        }
        let (cx, asking) = (&self.cx, self.is_asking());
        let mut toast = Prose::new(area.width - 2);
        if let Some(news) = &cx.toast {
            let mark = news.severity.map_or_else(theme::done, theme::severity);
            toast.item(mark, &news.text, if news.fades() { theme::PLAIN } else { theme::STRONG });
        }
        let [rest, hints] = split_bottom(area, 1);
        let [body, news] = split_bottom(rest, toast.height().min(4));
        match &self.screen {
            Screen::Loading => {}
            Screen::Wizard(wizard) => {
                wizard.draw(frame, body, self.dialog.is_none() && !asking, cx)
            }
            Screen::Live(live) => live.draw(frame, body, cx),
            Screen::Dashboard(dashboard) => dashboard.draw(frame, body, cx),
        }
        toast.draw(frame, news.inner(Margin::new(1, 0)));
        if self.dialog.is_some() || asking {
            frame.buffer_mut().set_style(body, theme::BEHIND);
        }
        match &self.dialog {
            Some(dialog) => dialog.draw(frame, body, cx),
            None if asking => self.questions.draw(frame, body, cx),
            None => {}
        }
        let help = if self.is_typing_secret() { "F1" } else { "?" };
        let last = match &self.dialog {
            None if asking => None,
            None => Some((help, cx.t("help", "帮助"))),
            Some(_) => self
                .questions
                .is_ready(cx)
                .then(|| ("!", cx.t("a question is waiting", "有问题待回答"))),
        };
        hint_row(frame, hints, &self.hints(), last);
        if asking {
            self.questions.mark_seen();
        }
    }

    fn draw_too_small(&self, frame: &mut Frame) {
        let area = frame.area();
        let mut prose = Prose::new(area.width);
        prose.add(self.cx.t("The terminal is too small.", "终端窗口太小。"), theme::STRONG);
        let (width, height) = (area.width, area.height);
        let text = tr!(
            self.cx,
            "It is {width}x{height}; make it 80x24 or more. Work goes on meanwhile.",
            "当前为 {width}x{height}，请调整到 80x24 或更大。任务仍在继续。"
        );
        prose.add(&text, theme::PLAIN);
        if matches!(self.dialog, Some(Dialog::Confirm(_))) {
            prose
                .add(self.cx.t("Ctrl-C again stops it.", "再按一次 Ctrl-C 停止。"), theme::WARNING);
        }
        prose.draw(frame, area);
    }
}
