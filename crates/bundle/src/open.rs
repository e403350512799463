//! Reads the files of a bundle in parallel and gathers the results.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;
use std::{panic, thread};

use crate::cache::Cache;
use crate::error::printable;
use crate::reading::{self, Reading};
use crate::walk::{self, Found};
use crate::{Bundle, Error, Part, Problem};

/// More would only make a disk seek.
const MAX_THREADS: usize = 4;

pub fn open(paths: &[PathBuf], cache_file: Option<&Path>) -> Result<Bundle, Error> {
    let folders = paths.iter().map(|path| walk::files(path)).collect::<Result<Vec<_>, _>>()?;
    let mut cache = cache_file.map(Cache::load).unwrap_or_default();
    let readings = read_all(&folders.iter().flatten().collect::<Vec<_>>(), &mut cache);
    if let Some(file) = cache_file {
        // A read-only project folder costs time and nothing else.
        let _ = cache.save(file);
    }

    let mut readings = readings.into_iter();
    let (mut bundle, mut seen) = (Bundle::default(), BTreeSet::new());
    for (root, files) in paths.iter().zip(&folders) {
        let (mut has_part, skipped_before) = (false, bundle.skipped.len());
        for (file, reading) in files.iter().zip(&mut readings) {
            let reading = reading.map_err(|problem| problem.at(file.place()))?;
            has_part |= matches!(reading, Reading::Part { .. });
            // The given paths may overlap.
            if seen.insert(file.identity) {
                add(&mut bundle, file, reading);
            }
        }
        if !has_part {
            return Err(Problem::Empty(reasons(&bundle.skipped[skipped_before..])).at(root));
        }
    }
    Ok(bundle)
}

/// One result for each file, in their order.
fn read_all(files: &[&Found], cache: &mut Cache) -> Vec<Result<Reading, Problem>> {
    let (mut results, mut unread) = (Vec::new(), Vec::new());
    for (position, &file) in files.iter().enumerate() {
        match cache.get(file) {
            Some(reading) => results.push((position, Ok(reading))),
            None => unread.push((position, file)),
        }
    }
    unread.sort_by_key(|(_, file)| Reverse(file.stamp.size));

    let (started, next) = (SystemTime::now(), AtomicUsize::new(0));
    let work = || {
        std::iter::from_fn(|| unread.get(next.fetch_add(1, Ordering::Relaxed)))
            .map(|&(position, file)| (position, reading::read(file)))
            .collect::<Vec<_>>()
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let fresh = thread::scope(|scope| {
        let others: Vec<_> = (1..threads.min(unread.len()))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let mut fresh = work();
        for other in others {
            fresh.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        fresh
    });
    for (position, result) in fresh {
        if let Ok(reading) = &result {
            cache.put(files[position], reading, started);
        }
        results.push((position, result));
    }
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

fn add(bundle: &mut Bundle, file: &Found, reading: Reading) {
    let (path, name) = (file.place().to_owned(), name_of(file.place()));
    match reading {
        Reading::Skipped(_) if name.to_uppercase().starts_with("README") => {}
        Reading::Skipped(why) => bundle.skipped.push((path, why)),
        Reading::Part { sha256, gzip, content, unused } => {
            match bundle.parts.iter().find(|part| part.sha256 == sha256) {
                Some(first) => {
                    bundle.skipped.push((path, format!("a copy of {}", printable(&first.path))));
                }
                None => {
                    let inside = |(member, why): (String, _)| (path.join(printable(member)), why);
                    bundle.skipped.extend(unused.into_iter().map(inside));
                    let bytes = file.stamp.size;
                    bundle.parts.push(Part { path, name, bytes, sha256, gzip, content });
                }
            }
        }
    }
}

fn reasons(skipped: &[(PathBuf, String)]) -> String {
    const SHOWN: usize = 3;
    let reason = |(path, why): &(PathBuf, String)| format!("; {}: {why}", name_of(path));
    let mut text: String = skipped.iter().take(SHOWN).map(reason).collect();
    if skipped.len() > SHOWN {
        text += &format!("; and {} more", skipped.len() - SHOWN);
    }
    text
}

fn name_of(path: &Path) -> String {
    printable(path.file_name().unwrap_or(path.as_os_str()))
}
