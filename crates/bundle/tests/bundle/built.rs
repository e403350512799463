//! Reading built bundles. `format-1` was written by the first release, and is never to be regenerated.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, slice};

use kubewright_bundle::{Bundle, Error, MANIFEST, Part};
use tempfile::TempDir;

use crate::fixture::{Tar, gzip, repo, stanza};
use crate::world::{VERSION, run};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bundle/format-1.tar.gz");
const DEB: &str = "packages/runc_1-1.6.20-1_amd64.deb";

fn open(path: &Path) -> Result<Part, Error> {
    Ok(Bundle::open(slice::from_ref(&path.to_owned()), None)?.parts.remove(0))
}

fn unpacked() -> (TempDir, PathBuf) {
    let top = TempDir::new().unwrap();
    let folder = top.path().join("bundle");
    fs::create_dir(&folder).unwrap();
    run(Command::new("tar").args(["-xf", FORMAT_1, "-C"]).arg(&folder));
    (top, folder)
}

fn packed(folder: &Path) -> PathBuf {
    run(Command::new("tar").args(["-cf", "by-hand.tar", "bundle"]).current_dir(folder.join("..")));
    folder.with_file_name("by-hand.tar")
}

/// The paths and contents that a node would get.
fn received(part: &Part, name: &str) -> std::io::Result<Vec<(String, String)>> {
    let files = part.packages().filter(|package| package.name.starts_with(name));
    let mut sent = Vec::new();
    part.parcel(files.map(|package| (package.file.path.clone(), &package.file))).pack(&mut sent)?;
    let entry = |entry: std::io::Result<tar::Entry<&[u8]>>| {
        let entry = entry?;
        Ok((entry.path()?.display().to_string(), std::io::read_to_string(entry)?))
    };
    tar::Archive::new(&sent[..]).entries()?.map(entry).collect()
}

#[test]
fn format_1_opens_as_a_file_as_a_folder_and_as_that_folder_packed_by_hand() {
    let (_top, folder) = unpacked();
    for path in [FORMAT_1.into(), packed(&folder), folder.join(MANIFEST), folder] {
        let part = open(&path).unwrap();
        let label = part.label().unwrap();
        assert_eq!(
            (label.kubernetes, label.target.to_string()),
            (VERSION, "debian-12 amd64".into())
        );
        assert_eq!(
            (part.packages().count(), part.images().len(), label.kubeadm_images.len()),
            (16, 7, 7)
        );
        assert_eq!(
            received(&part, "runc").unwrap(),
            [(DEB.into(), "runc for amd64\n".repeat(100))]
        );
    }
}

#[test]
fn a_flipped_byte_in_any_file_is_named() {
    let (_top, folder) = unpacked();
    let files = String::from_utf8(run(Command::new("find")
        .arg(&folder)
        .args(["-type", "f", "-printf", "%P\n"])))
    .unwrap();
    for name in files.lines() {
        let good = fs::read(folder.join(name)).unwrap();
        let mut bad = good.clone();
        bad[good.len() / 2] ^= 1;
        fs::write(folder.join(name), bad).unwrap();
        let error = open(&folder).unwrap_err().to_string();
        assert!(error.contains(name), "{name} in {error}");
        fs::write(folder.join(name), good).unwrap();
    }
    assert!(files.lines().count() > 40);
}

#[test]
fn a_file_that_is_missing_or_cut_short_is_named() {
    let (_top, folder) = unpacked();
    let tarball = packed(&folder);
    let whole = fs::read(&tarball).unwrap();
    let inside = whole.windows(14).position(|window| window == b"runc for amd64").unwrap();
    fs::write(&tarball, &whole[..inside + 600]).unwrap();
    assert!(
        open(&tarball).unwrap_err().to_string().contains(&format!("truncated in \"bundle/{DEB}\""))
    );

    fs::write(folder.join(DEB), "runc").unwrap();
    assert!(
        open(&folder).unwrap_err().to_string().contains(&format!("\"{DEB}\" has 4 bytes of 1500"))
    );
    fs::remove_file(folder.join(DEB)).unwrap();
    assert!(
        open(&packed(&folder)).unwrap_err().to_string().contains(&format!("\"{DEB}\" is missing"))
    );
    fs::remove_file(folder.join(MANIFEST)).unwrap();
    assert!(open(&folder).unwrap_err().to_string().contains(MANIFEST));
}

#[test]
fn a_later_format_and_a_path_that_leads_out_are_refused() {
    let (_top, folder) = unpacked();
    let manifest = fs::read_to_string(folder.join(MANIFEST)).unwrap();
    for (from, to, cause) in
        [("\"format\": 1", "\"format\": 2", "newer kubewright"), (DEB, "../outside", "`..`")]
    {
        fs::write(folder.join(MANIFEST), manifest.replace(from, to)).unwrap();
        let line = run(Command::new("sha256sum").arg(MANIFEST).current_dir(&folder));
        fs::write(folder.join("kubewright-bundle.sha256"), line).unwrap();
        assert!(open(&folder).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn the_cache_notices_a_change_in_any_file_and_hand_made_parts_may_lie_beside() {
    let (top, folder) = unpacked();
    fs::write(folder.join("more.tar"), repo(&["salt"]).bytes()).unwrap();
    // Files younger than this are not cached.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let open = || Bundle::open(slice::from_ref(&folder), Some(&top.path().join("cache")));
    let part = open().unwrap().parts.remove(0);
    assert_eq!(open().unwrap().parts.len(), 2);
    fs::write(folder.join(DEB), "rank for amd64\n".repeat(100)).unwrap();
    assert!(open().unwrap_err().to_string().contains(DEB));
    assert!(
        received(&part, "runc")
            .unwrap_err()
            .to_string()
            .contains("has changed since it was checked")
    );
}

#[test]
fn a_hand_made_tarball_is_sent_in_part_and_with_its_links_made_plain() {
    let index =
        [("one", "pool/one.deb"), ("other", "other.deb")].map(|(name, file)| stanza(name, file));
    let tar = Tar::default()
        .file("other.deb", "other")
        .file("real/one.deb", "one")
        .symlink("pool", "real");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, gzip(tar.file("Packages", index.concat()).bytes())).unwrap();
    assert_eq!(
        received(&open(file.path()).unwrap(), "one").unwrap(),
        [("pool/one.deb".into(), "one".into())]
    );
}
