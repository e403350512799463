use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use kubewright_bundle::{Bundle, Content};
use tempfile::{TempDir, tempdir};

use crate::fixture::{Tar, assert_refused, gzip, open, repo};

/// A public key packet and a user id packet, framed correctly.
const KEY: &[u8] = b"\x99\x00\x03\x04ab\xcd\x02me";
const ARMORED: &str =
    "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmQ==\n-----END PGP PUBLIC KEY BLOCK-----\n";

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, data) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, data).unwrap();
    }
    folder
}

fn refusal(path: &Path) -> String {
    Bundle::open(&[path.into()], None).unwrap_err().to_string()
}

#[test]
fn a_folder_is_searched_through_links_and_nothing_counts_twice() {
    let (jq, socat) = (gzip(repo(&["jq"]).bytes()), repo(&["socat"]).bytes());
    let elsewhere = folder(&[("socat.tar", &socat)]);
    let top = folder(&[
        ("a/b/jq.tar.gz", &jq),
        ("copy.tar.gz", &jq),
        ("key.gpg", KEY),
        ("empty.gpg", b""),
        ("notes.txt", b"hello"),
        ("tools.tgz", &gzip(Tar::default().file("tool", "x").bytes())),
        ("README.md", b"hello"),
        (".git/broken.tar", b""),
    ]);
    symlink(elsewhere.path(), top.path().join("linked")).unwrap();
    symlink("..", top.path().join("a/loop")).unwrap();
    let _socket = UnixListener::bind(top.path().join("socket")).unwrap();

    let bundle = Bundle::open(&[top.path().into(), top.path().join("a")], None).unwrap();
    let parts: Vec<_> = bundle.parts.iter().map(|part| &part.name).collect();
    assert_eq!(parts, ["jq.tar.gz", "key.gpg", "socat.tar"]);
    let skipped: Vec<_> = bundle.skipped.iter().map(|(p, _)| p.file_name().unwrap()).collect();
    assert_eq!(skipped, ["copy.tar.gz", "empty.gpg", "notes.txt", "socket", "tools.tgz"]);
}

#[test]
fn a_folder_without_parts_says_why() {
    let top = folder(&[("README.md", b"hello")]);
    assert!(refusal(&top.path().join("typo")).ends_with("typo: no such file or folder"));
    assert!(refusal(top.path()).ends_with("image archive or keyring"));
    fs::write(top.path().join("jq.deb"), "!<arch>\ndebian-binary").unwrap();
    assert!(refusal(top.path()).contains("jq.deb: loose packages"));
    symlink("unmounted/repo", top.path().join("usb")).unwrap();
    assert!(refusal(top.path()).contains("usb: is a link to \"unmounted/repo\""));
}

#[test]
fn a_failed_download_is_not_passed_over() {
    for data in [&b""[..], b"<html>404</html>", &[0; 2048]] {
        let top = folder(&[("key.gpg", KEY), ("k8s.tar.gz", data)]);
        assert!(refusal(top.path()).contains("k8s.tar.gz: is corrupt"));
    }
}

#[test]
fn only_whole_public_keyrings_are_parts() {
    let content = |data| open(data).unwrap().parts.remove(0).content;
    assert_eq!(content(KEY), Content::Keyring { armored: false });
    assert_eq!(content(ARMORED.as_bytes()), Content::Keyring { armored: true });
    assert_refused(&KEY[..KEY.len() - 1], "is truncated");
    assert_refused(&ARMORED.as_bytes()[..40], "is truncated");
    assert_refused(&[KEY, b"\x95\x00\x01\x04"].concat(), "private key");
    assert_refused(ARMORED.replace("PUBLIC", "PRIVATE").as_bytes(), "private key");
}

#[test]
fn the_cache_answers_only_for_unchanged_files() {
    let (top, state) = (folder(&[("r.tar", &repo(&["old"]).bytes())]), tempdir().unwrap());
    let (file, cache) = (top.path().join("r.tar"), state.path().join("new/cache.json"));
    let package = |cache: &Path| {
        let bundle = Bundle::open(&[top.path().into()], Some(cache)).unwrap();
        bundle.summary().packages.into_keys().next().unwrap()
    };
    // Files younger than this are never cached.
    thread::sleep(Duration::from_secs(2));
    assert_eq!(package(&file.join("unwritable")), "old");
    assert_eq!(package(&cache), "old");

    let marked = fs::read_to_string(&cache).unwrap().replace("\"old\"", "\"cached\"");
    for (text, expected) in [
        (&marked[..20], "old"),
        (&marked.replacen("\"version\":", "\"version\":99", 1), "old"),
        (&marked, "cached"),
    ] {
        fs::write(&cache, text).unwrap();
        assert_eq!(package(&cache), expected);
    }

    // The same size, inode and mtime: only ctime tells.
    let mtime = fs::metadata(&file).unwrap().modified().unwrap();
    fs::write(&file, repo(&["new"]).bytes()).unwrap();
    fs::File::open(&file).unwrap().set_modified(mtime).unwrap();
    assert_eq!(package(&cache), "new");
}
