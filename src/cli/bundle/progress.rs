//! A bar for each running download, or without a terminal a line for each finished one.

use std::collections::BTreeMap;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use kubewright_bundle::build::Progress;
use kubewright_model::printable;
use parking_lot::Mutex;

use super::show::megabytes;
use crate::cli::prelude::*;

const BAR: &str = "  {msg:36!} {wide_bar} {decimal_bytes:>10} / {decimal_total_bytes:10}";

pub struct Bars {
    screen: Option<MultiProgress>,
    running: Mutex<BTreeMap<String, ProgressBar>>,
}

impl Bars {
    pub fn new(has_screen: bool) -> Self {
        Self { screen: has_screen.then(MultiProgress::new), running: Mutex::default() }
    }

    pub fn show(&self, progress: Progress) {
        match (progress, &self.screen) {
            (Progress::Stage(text), _) => self.say(text),
            (Progress::Note(text), _) => self.say(&format!("note: {text}")),
            (Progress::Download { name, bytes, total }, Some(screen)) => {
                self.draw(screen, name, bytes, total)
            }
            (Progress::Download { name, bytes, total }, None) if bytes == total => {
                message(&format!("  {name} ({})", megabytes(total)));
            }
            (Progress::Download { .. }, None) => {}
        }
    }

    pub fn clear(&self) {
        let running = std::mem::take(&mut *self.running.lock());
        running.values().for_each(ProgressBar::finish_and_clear);
    }

    fn say(&self, text: &str) {
        match &self.screen {
            Some(screen) => screen.suspend(|| message(text)),
            None => message(text),
        }
    }

    fn draw(&self, screen: &MultiProgress, name: &str, bytes: u64, total: u64) {
        let mut running = self.running.lock();
        let bar = running.entry(name.to_owned()).or_insert_with(|| {
            let style =
                ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
            screen.add(ProgressBar::new(total).with_style(style).with_message(printable(name)))
        });
        bar.set_position(bytes);
        if bytes == total {
            bar.finish_and_clear();
            screen.remove(bar);
            running.remove(name);
        }
    }
}
