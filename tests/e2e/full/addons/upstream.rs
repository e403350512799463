//! Upstream's own charts and images. The repository has neither, so what needs them skips without them.

use std::path::PathBuf;

use kubewright_model::Preset;

/// Holds `CHART-VERSION.tgz` as `helm pull` saves it, and `PRESET.tar` with a preset's images.
const FOLDER: &str = "KUBEWRIGHT_LAB_UPSTREAM";

pub fn file(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os(FOLDER).map(|folder| PathBuf::from(folder).join(name));
    let found = path.filter(|path| path.exists());
    if found.is_none() {
        eprintln!("         skipped: ${FOLDER} has no {name}");
    }
    found
}

/// The keys of an entry that installs a preset from `FOLDER`, and its images.
pub fn preset(name: &str) -> Option<(String, PathBuf)> {
    let (preset, images) = (Preset::named(name)?, file(&format!("{name}.tar"))?);
    let Some(chart) = preset.chart else { return Some((format!("preset: {name}"), images)) };
    let archive = file(&format!("{chart}-{}.tgz", preset.version))?;
    Some((format!("preset: {name}, chart: \"{}\"", archive.display()), images))
}
