use tar::EntryType;

use crate::fixture::{Tar, assert_refused, open, repo};

fn good() -> Tar {
    repo(&["jq"])
}

fn pax(kind: EntryType, record: &str) -> Tar {
    good().entry(kind, "pax", "", format!("{} {record}\n", record.len() + 4).as_bytes())
}

#[test]
fn nothing_may_reach_outside_the_folder() {
    let special = |kind, target| good().entry(kind, "x", target, b"");
    let long = |tar: Tar, name: &str| tar.entry(EntryType::GNULongName, "l", "", name.as_bytes());
    for (tar, cause) in [
        (good().file("/outside", ""), "absolute path"),
        (good().file("repo/../../outside", ""), "`..`"),
        (long(good(), "../outside").file("x", ""), "`..`"),
        (pax(EntryType::XHeader, "path=../outside").file("x", ""), "`..`"),
        (long(pax(EntryType::XHeader, "path=../outside"), "x").file("x", ""), "contradict"),
        (pax(EntryType::XGlobalHeader, "path=../outside").file("x", ""), "contradict"),
        (pax(EntryType::XHeader, "GNU.sparse.name=../x").file("x", ""), "sparse"),
        (good().symlink("x", "/outside"), "leads out"),
        (good().symlink("repo/x", "../../outside"), "leads out"),
        (good().symlink("x", "repo/up/..").symlink("repo/up", ".."), "leads out"),
        (good().symlink("x", "y").symlink("y", "x"), "in a loop"),
        (good().symlink("x", "repo").file("x/jq.deb", "other"), "through a link"),
        (good().symlink("x", "/outside").file("x", ""), "replaces an entry"),
        (good().symlink("x", "/outside").symlink("x", "repo"), "replaces an entry"),
        (good().symlink(".", "repo"), "replaces an entry"),
        (special(EntryType::Link, "/outside"), "hard link"),
        (special(EntryType::Link, "../outside"), "hard link"),
        (special(EntryType::Char, ""), "device"),
        (special(EntryType::Block, ""), "device"),
        (special(EntryType::Fifo, ""), "pipe"),
        (good().entry(EntryType::Directory, "x/", "", b"hidden"), "has content"),
    ] {
        assert_refused(&tar.bytes(), cause);
    }
}

#[test]
fn harmless_entries_pass() {
    let tar = pax(EntryType::XGlobalHeader, "comment=from git archive")
        .entry(EntryType::Directory, "./", "", b"")
        .symlink("latest", "repo")
        .symlink("repo/gone", "../nothing")
        .file("repo/a..b", "");
    assert_eq!(open(&tar.bytes()).unwrap().summary().packages.len(), 1);
}

#[test]
fn names_cannot_drive_the_terminal() {
    let error = open(&good().file("/\u{1b}[2J", "").bytes()).unwrap_err();
    assert!(!error.to_string().contains(char::is_control));
}
