//! `cargo lab screenshots`: films the wizard in the quick scenario, and develops the frames into `screenshots/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kubewright_lab::harness::Camera;
use kubewright_lab::{Run, host, paths};

use crate::cargo::{self, succeed};

const SCENARIO: &str = "quick::the_life_of_a_cluster";
const CONVERT: &str = "/usr/bin/convert";
const NEEDS: &[host::Need] = &[
    ("/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf", "fonts-dejavu-core"),
    ("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc", "fonts-wqy-microhei"),
    (CONVERT, "imagemagick"),
    ("rsvg-convert", "librsvg2-bin"),
];
const MOST_MOVING_FRAMES: usize = 36;
/// In hundredths of a second.
const STILL_DELAY: &str = "150";
const MOVING_DELAY: &str = "22";

#[derive(Args)]
pub struct Choice {
    /// Use the frames of the last run instead of building a cluster again
    #[arg(long)]
    reuse: bool,
}

struct Frame {
    svg: PathBuf,
    /// None for a frame that is only in the animation.
    name: Option<String>,
    size: String,
}

pub fn run(choice: &Choice) -> Result<()> {
    host::install(NEEDS)?;
    if !choice.reuse {
        let programs = cargo::build_tests_of(&["--workspace", "--test", "e2e"])?;
        let e2e = programs
            .iter()
            .find(|program| program.target == "e2e")
            .context("tests/e2e was not built")?;
        let mut test = host::as_root("env");
        test.current_dir(&e2e.folder).arg(format!("{}=1", Camera::SWITCH)).arg(&e2e.path);
        succeed(test.args(["--ignored", "--exact", "--nocapture", SCENARIO]))?;
    }
    let frames = frames()?;
    let folder = cargo::workspace().join("screenshots");
    let scratch = cargo::workspace().join("target/frames");
    [&folder, &scratch].into_iter().try_for_each(fs::create_dir_all)?;
    for frame in &frames {
        if let Some(name) = &frame.name {
            let picture = folder.join(name).with_extension("png");
            render(&frame.svg, &picture)?;
            Command::new(CONVERT)
                .arg(&picture)
                .args(["+dither", "-strip", "-colors", "255"])
                .arg(&picture)
                .checked()?;
        }
    }
    animate(&frames, &scratch, &folder.join("build.gif"))?;
    fs::remove_dir_all(scratch)?;
    println!("The pictures are in {}", folder.canonicalize()?.display());
    Ok(())
}

fn frames() -> Result<Vec<Frame>> {
    let mut frames = Vec::new();
    for entry in fs::read_dir(paths::frames()).context("nothing has been filmed yet")? {
        let svg = entry?.path();
        let stem = svg.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let size = fs::read_to_string(&svg)?.lines().next().unwrap_or_default().to_owned();
        frames.push(Frame {
            svg,
            name: stem.split_once('-').map(|(_, name)| name.to_owned()),
            size,
        });
    }
    ensure!(!frames.is_empty(), "nothing has been filmed yet");
    frames.sort_by(|a, b| a.svg.cmp(&b.svg));
    Ok(frames)
}

fn render(svg: &Path, png: &Path) -> Result<()> {
    Command::new("rsvg-convert").arg("--output").arg(png).arg(svg).checked().map(drop)
}

/// Every screenshot of the first one's size, with enough of the frames between them.
fn animate(frames: &[Frame], scratch: &Path, gif: &Path) -> Result<()> {
    let moving = frames.iter().filter(|frame| frame.name.is_none()).count();
    let stride = moving.div_ceil(MOST_MOVING_FRAMES).max(1);
    let mut convert = Command::new(CONVERT);
    convert.args(["-loop", "0"]);
    for (index, frame) in frames.iter().enumerate() {
        if frame.size == frames[0].size && (frame.name.is_some() || index % stride == 0) {
            let png = scratch.join(format!("{index}.png"));
            render(&frame.svg, &png)?;
            convert
                .args(["-delay", if frame.name.is_some() { STILL_DELAY } else { MOVING_DELAY }])
                .arg(png);
        }
    }
    convert
        .args(["+dither", "-layers", "OptimizeFrame", "-colors", "64"])
        .arg(gif)
        .checked()
        .map(drop)
}
