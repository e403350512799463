//! Recognises OpenPGP public keys. Whether to trust them is the package manager's business.

use std::io::Read;

use crate::{Problem, content::Content, stream::read_up_to, verdict::Verdict};

const LIMIT: u64 = 16 << 20;
const SECRET_KEY: u8 = 5;
const PUBLIC_KEY: u8 = 6;
const SECRET: Verdict = Verdict::Skip("holds a private key, which is never sent to nodes");

/// `None`, with nothing read, if the file is no keyring.
pub fn read(head: &[u8], file: &mut dyn Read) -> Result<Option<Verdict>, Problem> {
    if head.get(8..12) == Some(b"KBXf") {
        return Ok(Some(Verdict::Skip("a keybox, which is no keyring; use `gpg --export`")));
    }
    let armor = head.trim_ascii_start().strip_prefix(b"-----BEGIN PGP ");
    let armored = armor.is_some_and(|kind| {
        kind.starts_with(b"PUBLIC KEY BLOCK") || kind.starts_with(b"PRIVATE KEY BLOCK")
    });
    let binary = packet(head).is_some_and(|first| {
        matches!(first.tag, SECRET_KEY | PUBLIC_KEY) && matches!(first.rest, [3..=6, ..])
    });
    if !armored && !binary {
        return Ok(None);
    }
    let data = read_up_to(file, LIMIT)?.ok_or(Problem::TooLarge("a keyring of over 16 MiB"))?;
    let secret = if armored { armor_has_secret(&data)? } else { packets_have_secret(&data)? };
    Ok(Some(if secret { SECRET } else { Verdict::Use(Content::Keyring { armored }, Vec::new()) }))
}

fn armor_has_secret(data: &[u8]) -> Result<bool, Problem> {
    let text = String::from_utf8_lossy(data);
    if text.matches("-----BEGIN PGP ").count() != text.matches("-----END PGP ").count() {
        return Err(Problem::Truncated);
    }
    Ok(text.contains("-----BEGIN PGP PRIVATE"))
}

fn packets_have_secret(mut data: &[u8]) -> Result<bool, Problem> {
    while !data.is_empty() {
        let next = packet(data).ok_or_else(|| Problem::Corrupt("a bad OpenPGP packet".into()))?;
        if next.tag == SECRET_KEY {
            return Ok(true);
        }
        data = next.rest.get(next.length..).ok_or(Problem::Truncated)?;
    }
    Ok(false)
}

struct Packet<'a> {
    tag: u8,
    length: usize,
    /// Everything after the header.
    rest: &'a [u8],
}

/// A packet header, as in RFC 9580 section 4.2. Keys never use partial lengths.
fn packet(data: &[u8]) -> Option<Packet<'_>> {
    let (tag, width, offset, rest) = match *data {
        [first @ 0x80..=0xbf, ..] if first & 3 < 3 => {
            ((first >> 2) & 0xf, 1 << (first & 3), 0, &data[1..])
        }
        [first @ 0xc0..=0xff, 0..=191, ..] => (first & 0x3f, 1, 0, &data[1..]),
        [first @ 0xc0..=0xff, high @ 192..=223, ..] => {
            (first & 0x3f, 1, (usize::from(high - 192) << 8) + 192, &data[2..])
        }
        [first @ 0xc0..=0xff, 255, ..] => (first & 0x3f, 4, 0, &data[2..]),
        _ => return None,
    };
    let (digits, rest) = rest.split_at_checked(width)?;
    let length = digits.iter().fold(0, |length, &digit| length << 8 | usize::from(digit));
    Some(Packet { tag, length: length + offset, rest })
}
