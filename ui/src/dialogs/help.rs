//! What this screen is for, all of its keys, and what the marks mean.

use super::state::{Help, Reply};
use crate::{context::Context, prelude::*, widgets::chrome::dialog_width};

impl Help {
    pub fn new(about: &'static str, keys: Vec<Hint>) -> Self {
        Self { about, keys, scroll: Scroll::default() }
    }

    pub fn on_key(&mut self, key: &Key) -> Reply {
        if self.scroll.on_key(key) { Reply::Open } else { Reply::Cancelled }
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect, cx: &Context) {
        let mut prose = Prose::new(dialog_width(area));
        prose.add(self.about, theme::PLAIN);
        prose.gap();
        let everywhere = [
            ("Ctrl-C", cx.t("quit; asks first during a build", "退出；构建过程中会先询问")),
            ("Ctrl-L", cx.t("repaint the screen", "重绘屏幕")),
            ("Shift", cx.t("hold it to select text with the mouse", "按住后可用鼠标选择文本")),
        ];
        for (key, action) in self.keys.iter().chain(&everywhere) {
            prose.item(span(format!("  {}", fit(key, 9)), theme::FOCUS), action, theme::PLAIN);
        }
        prose.gap();
        let legend = cx.t(
            "✓ done   ◐ running   ○ waiting   · to do   ✗ failed   ! warning",
            "✓ 完成   ◐ 进行中   ○ 等待   · 未开始   ✗ 失败   ! 警告",
        );
        prose.add(legend, theme::MUTED);
        let panel = Panel::titled(cx.t("Help", "帮助")).border(theme::ACCENT);
        let inner = panel.draw_over(frame, area, prose.height());
        self.scroll.draw(frame, inner, prose.lines);
    }
}
