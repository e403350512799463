use tar::EntryType;

use crate::fixture::{assert_refused, gzip, open, repo, sha256};

#[test]
fn a_cut_anywhere_is_noticed() {
    let plain = repo(&["jq", "socat"]).file("repo/notes", "last").bytes();
    // One block of zeros is enough to mark the end.
    for length in (512..plain.len() - 512).step_by(128) {
        assert_refused(&plain[..length], "is truncated");
    }
    let packed = gzip(plain);
    for length in 2..packed.len() {
        assert_refused(&packed[..length], "is truncated");
    }
}

#[test]
fn a_flipped_byte_is_noticed() {
    let mut packed = gzip(repo(&["jq"]).bytes());
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    assert_refused(&packed, "is corrupt");

    let mut plain = repo(&["jq"]).bytes();
    plain[3] ^= 1;
    assert_refused(&plain, "is corrupt");
}

#[test]
fn gzip_members_and_padding_are_read_and_hashed() {
    let plain = repo(&["jq"]).bytes();
    let data = [gzip(&plain[..700]), gzip(&plain[700..]), vec![0; 100_000]].concat();
    assert_eq!(open(&data).unwrap().parts[0].sha256, sha256(&data));
}

#[test]
fn a_second_archive_behind_the_first_is_not_dropped_silently() {
    let both = [repo(&["jq"]).bytes(), repo(&["socat"]).bytes()].concat();
    assert_refused(&both, "data follows the end");
}

#[test]
fn other_compressions_are_named() {
    assert_refused(b"\xfd7zXZ\0....", "compressed with xz");
    assert_refused(b"\x28\xb5\x2f\xfd....", "compressed with zstd");
}

#[test]
fn a_huge_header_is_not_held_in_memory() {
    let name = vec![b'a'; 2 << 20];
    let tar = repo(&["jq"]).entry(EntryType::GNULongName, "x", "", &name).file("a", "");
    assert_refused(&tar.bytes(), "a header of over 1 MiB");
}
