//! A terminal's cells as SVG.

use vt100::{Cell, Color, Screen};

/// DejaVu Sans Mono at this size is ten pixels wide, and its box lines meet at nineteen.
const FONT_SIZE: f32 = 16.61;
const CELL: (usize, usize) = (10, 19);
const BASELINE: usize = 15;
const MARGIN: usize = 14;

#[derive(Clone, Copy)]
pub enum Background {
    Dark,
    Light,
}

/// xterm's palette, beyond the sixteen colours that each terminal chooses for itself.
fn colour(colour: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match colour {
        Color::Rgb(red, green, blue) => [red, green, blue],
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Idx(cube @ 16..) => {
            [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(level)
        }
        _ => return default.to_owned(),
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn draw(cell: &Cell, (x, y): (usize, usize), (paper, ink): (&str, &str)) -> String {
    let (mut fore, mut back) = (colour(cell.fgcolor(), ink), colour(cell.bgcolor(), paper));
    if cell.inverse() {
        std::mem::swap(&mut fore, &mut back);
    }
    let (width, height) = (CELL.0 * (1 + usize::from(cell.is_wide())), CELL.1);
    let block = |fill: &str, opacity: f32| {
        format!(
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}" opacity="{opacity}"/>"#
        )
    };
    let behind = if back == paper { String::new() } else { block(&back, 1.0) };
    // Terminals draw these two themselves, so that bars have no seams.
    behind
        + &match cell.contents() {
            "" | " " => String::new(),
            "█" => block(&fore, 1.0),
            "░" => block(&fore, 0.25),
            text => {
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                let weight = if cell.bold() { r#" font-weight="bold""# } else { "" };
                let x = if cell.is_wide() { x + 2 } else { x };
                format!(r#"<text x="{x}" y="{}" fill="{fore}"{weight}>{text}</text>"#, y + BASELINE)
            }
        }
}

/// The first line holds the picture's size and nothing else that varies.
pub fn svg(screen: &Screen, background: Background) -> String {
    let (paper, ink) = match background {
        Background::Dark => ("#16181d", "#dcdfe4"),
        Background::Light => ("#ffffff", "#1f2328"),
    };
    let (rows, columns) = screen.size();
    let (rows, columns) = (usize::from(rows.get()), usize::from(columns.get()));
    let place = |row: usize, column: usize| (MARGIN + column * CELL.0, MARGIN + row * CELL.1);
    let (width, height) = (columns * CELL.0 + 2 * MARGIN, rows * CELL.1 + 2 * MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         font-family=\"DejaVu Sans Mono, WenQuanYi Micro Hei\" font-size=\"{FONT_SIZE}\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"{paper}\"/>\n"
    );
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        if let Some(cell) = screen.cell(row as u16, column as u16) {
            svg += &draw(cell, place(row, column), (paper, ink));
        }
    }
    if !screen.hide_cursor() {
        let (row, column) = screen.cursor_position();
        let (x, y) = place(row.into(), column.into());
        svg += &format!(r#"<rect x="{x}" y="{y}" width="2" height="{}" fill="{ink}"/>"#, CELL.1);
    }
    svg + "</svg>\n"
}
