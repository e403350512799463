//! Builds a part once per recipe.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::{files, paths};

/// Other checkouts may still use another recipe of the same part, so it is not dropped at once.
const KEEP_UNUSED: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// The folder of a part. `recipe` is all that decides its content: the source text that builds it, and the folders
/// of the parts that it is made from. `build` gets the empty folder and a scratch folder.
pub fn part(
    name: &str,
    recipe: &[&dyn AsRef<OsStr>],
    build: impl FnOnce(&Path, &Path) -> Result<()>,
) -> Result<PathBuf> {
    part_in(&paths::cache(), name, recipe, build).with_context(|| format!("cannot build {name}"))
}

fn part_in(
    cache: &Path,
    name: &str,
    recipe: &[&dyn AsRef<OsStr>],
    build: impl FnOnce(&Path, &Path) -> Result<()>,
) -> Result<PathBuf> {
    let digests: String =
        recipe.iter().map(|text| sha256(text.as_ref().as_encoded_bytes())).collect();
    let recipes = cache.join(name);
    let lock = files::append(&recipes.join("lock"))?;
    lock.lock()?;
    // Some parts hold setuid programs, which are not for this machine's other users.
    files::set_mode(&recipes, 0o700)?;
    let folder = recipes.join(&sha256(digests)[..12]);
    let (content, scratch, done) = (folder.join(name), folder.join("scratch"), folder.join("done"));
    if !done.exists() {
        eprintln!("lab: building {name}");
        let started = Instant::now();
        drop_unused(&recipes)?;
        remove(&folder)?;
        files::create_dir(&content)?;
        files::create_dir(&scratch)?;
        build(&content, &scratch)?;
        remove(&scratch)?;
        eprintln!("lab: built {name} in {} s", started.elapsed().as_secs());
    }
    files::append(&done)?.set_modified(SystemTime::now())?;
    Ok(content)
}

fn drop_unused(recipes: &Path) -> Result<()> {
    for (_, folder) in files::list(recipes) {
        let last_use = folder.join("done").metadata().and_then(|done| done.modified());
        if last_use.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP_UNUSED)) {
            files::remove(&folder.join("done"))?;
            remove(&folder)?;
        }
    }
    Ok(())
}

/// A build that was cut short may have left something mounted.
fn remove(folder: &Path) -> Result<()> {
    run!("rm -rf --one-file-system {folder}").map(drop)
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[test]
    fn a_part_is_built_again_only_after_a_failure_or_for_a_new_recipe() -> Result<()> {
        let cache = xshell::Shell::new()?.create_temp_dir()?;
        let get = |recipe: &str, text: &str| {
            let folder = part_in(cache.path(), "part", &[&recipe], |out, _| {
                files::write(&out.join("file"), text)
            })?;
            files::read(&folder.join("file"))
        };
        assert!(part_in(cache.path(), "part", &[&"a"], |_, _| bail!("cut short")).is_err());
        assert_eq!(get("a", "first")?, b"first");
        assert_eq!(get("a", "second")?, b"first");
        assert_eq!(get("b", "third")?, b"third");
        Ok(())
    }
}
