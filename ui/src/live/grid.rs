//! A row for each node and a column for each phase, for when panes do not fit.

use kubewright_model::{Phase, RunState};
use unicode_width::UnicodeWidthStr;

use super::pane::{activity, phase_mark, short_name, step_time, upload_figures};
use crate::{
    context::Context,
    prelude::*,
    widgets::table::{position, window},
};

pub fn draw(
    frame: &mut Frame,
    area: Rect,
    run: &RunState,
    order: &[usize],
    selected: usize,
    cx: &Context,
) {
    let width = usize::from(area.width).saturating_sub(1);
    let phases = run.phases();
    let longest = run.nodes.iter().map(|node| node.heading.name.width()).max().unwrap_or(0);
    let name_width = longest.clamp(4, width.max(16) / 4);
    // Narrow screens give the room to what each node is doing.
    let title = if width >= 150 { Phase::name } else { short_name };
    let titles: Vec<&str> = phases.iter().copied().map(title).collect();
    let place = order.iter().position(|&index| index == selected).unwrap_or(0);
    let shown = window(place, order.len(), usize::from(area.height).saturating_sub(1));
    let header = format!("  {} {}", fit(cx.t("NODE", "节点"), name_width), titles.join(" "));
    let corner =
        if shown.len() < order.len() { position(&shown, order.len()) } else { String::new() };
    let mut lines =
        vec![spread(span(header, theme::MUTED).into(), span(corner, theme::MUTED).into(), width)];
    for &index in &order[shown] {
        let node = &run.nodes[index];
        let style = if index == selected { theme::FOCUS } else { theme::PLAIN };
        let name = span(fit(&node.heading.name, name_width) + " ", style);
        let mut line = Line::from(vec![theme::pointer(index == selected), name]);
        for (phase, title) in phases.iter().zip(&titles) {
            let mark = node
                .progress_in(*phase)
                .map_or(Span::raw(" "), |state| phase_mark(node, *phase, state, cx));
            line.push_span(span(format!("{:^1$} ", mark.content, title.len()), mark.style));
        }
        let [_, doing] = activity(run, node, cx);
        line.push_span(match &node.upload {
            Some(upload) => span(upload_figures(upload), theme::PLAIN),
            None => doing,
        });
        let time = if width >= 110 { step_time(node, cx) } else { String::new() };
        if let Some(output) = node.output.back().filter(|_| !time.is_empty()) {
            line.push_span(span(format!("  {output}"), theme::MUTED));
        }
        lines.push(spread(line, time.into(), width));
    }
    draw_lines(frame, area, lines);
}
