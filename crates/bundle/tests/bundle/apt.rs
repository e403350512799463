use kubewright_bundle::Content;
use tar::EntryType;

use crate::fixture::{Tar, assert_refused, gzip, open, repo, sha256, stanza};

#[test]
fn a_repository_reads_the_same_plain_and_gzipped() {
    let plain = repo(&["kubeadm", "kubelet", "kubectl", "tz-data"]).bytes();
    for (data, gzipped) in [(gzip(&plain), true), (plain, false)] {
        let bundle = open(&data).unwrap();
        let (part, summary) = (&bundle.parts[0], bundle.summary());
        assert_eq!((&part.sha256, part.gzip, &*part.name), (&sha256(&data), gzipped, "part"));
        assert_eq!((summary.bytes, summary.packages.len()), (data.len() as u64, 4));
        assert_eq!(Vec::from_iter(part.architectures()), ["amd64"]);
        assert_eq!(summary.kubernetes_versions()[0].to_string(), "1.33.4");
        assert_eq!(bundle.skipped, []);
    }
}

#[test]
fn every_index_counts_and_finds_its_base() {
    let tar = Tar::default()
        .file("./Packages", stanza("top", "top.deb"))
        .file("./Packages.gz", gzip(stanza("top", "top.deb")))
        .file("./top.deb", "top")
        .file("a/b/Packages.gz", gzip(stanza("deep", "b/deep.deb")))
        .file("a/b/deep.deb", "deep")
        .file("a/b/InRelease", "signed")
        .file("c/Packages", stanza("soft", "soft.deb") + &stanza("top", "hard.deb"))
        .file("pool/soft.deb", "soft")
        .symlink("c/soft.deb", "../pool/soft.deb")
        .entry(EntryType::Link, "c/hard.deb", "./top.deb", b"");
    let bundle = open(&tar.bytes()).unwrap();
    let Content::Packages { indexes } = &bundle.parts[0].content else { panic!("{bundle:?}") };
    let found: Vec<_> =
        indexes.iter().map(|i| (&*i.folder, &*i.base, i.signed, i.packages.len())).collect();
    assert_eq!(found, [("", "", false, 1), ("a/b", "a", true, 1), ("c", "c", false, 2)]);
    assert_eq!(bundle.skipped, []);
}

#[test]
fn latin1_and_windows_line_ends_are_read() {
    let mut index = b"Maintainer: Ren\xe9\r\n".to_vec();
    index.extend((stanza("a", "a.deb") + &stanza("b", "b.deb")).replace('\n', "\r\n").bytes());
    let tar = Tar::default().file("Packages", index).file("a.deb", "a").file("b.deb", "b");
    assert_eq!(Vec::from_iter(open(&tar.bytes()).unwrap().summary().packages.keys()), ["a", "b"]);
}

#[test]
fn packages_without_an_index_get_the_command_that_makes_one() {
    let debs = Tar::default().file("r/jq.deb", "jq");
    // The pipe leaves an empty index where dpkg-scanpackages is not installed.
    for tar in [debs.clone(), debs.file("r/Packages.gz", gzip(""))] {
        let error = open(&tar.bytes()).unwrap_err();
        assert_eq!(error.id(), Some("offline-repo-index-missing"));
        assert!(error.to_string().contains("dpkg-scanpackages -m . | gzip >Packages.gz"));
    }
}

#[test]
fn a_package_added_after_indexing_is_reported() {
    let tar = repo(&["jq"]).file("repo/late.deb", "late").file("repo/._jq.deb", "finder");
    let skipped = open(&tar.bytes()).unwrap().skipped;
    assert_eq!(skipped.len(), 1);
    assert!(skipped[0].0.ends_with("part/repo/late.deb"));
}

#[test]
fn an_index_must_match_its_packages() {
    let index = || Tar::default().file("Packages", stanza("jq", "jq.deb"));
    let with = |name, data: &str| Tar::default().file("jq.deb", "jq").file(name, data);
    for (tar, cause) in [
        (index(), "\"jq.deb\", which is not in the archive"),
        (index().file("jq.deb", "jq!"), "with 2 bytes, but it has 3"),
        (index().file("jq.deb", "JQ"), "another SHA-256"),
        (repo(&["jq"]).file("repo/Packages", stanza("old", "old.deb")), "disagrees with"),
        (with("Packages", "Package: jq\n"), "no valid Version for \"jq\""),
        (with("Packages", &stanza("-o", "jq.deb")), "no valid Package"),
        (with("Packages", "<html>\n"), "cannot be parsed"),
        (with("Packages.gz", "plain text, not gzip"), "is not valid gzip"),
        (with("Packages.xz", "xz"), "is neither plain nor gzip"),
        (with("a\nb/Packages", ""), "not plain UTF-8 text"),
    ] {
        assert_refused(&tar.bytes(), cause);
    }
}
