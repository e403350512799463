//! Readers that let one pass over a file do all the work.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};

use flate2::bufread::GzDecoder;
use sha2::{Digest, Sha256};

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
pub const TAR_BLOCK: usize = 512;
const CHUNK: usize = 64 << 10;

pub fn sha256(data: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(data))
}

pub struct Hashing<R> {
    inner: R,
    hash: Sha256,
}

impl<R: Read> Hashing<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, hash: Sha256::new() }
    }

    /// Reads whatever is left, and returns the SHA-256 of everything in hex.
    pub fn finish(mut self) -> io::Result<String> {
        drain(&mut self)?;
        Ok(hex::encode(self.hash.finalize()))
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.hash.update(&buffer[..count]);
        Ok(count)
    }
}

/// Like gzip(1), reads every member and ignores the zeros with which bsdtar pads its output.
pub struct Gunzip<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> Gunzip<R> {
    pub fn new(inner: R) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(CHUNK, inner))))
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(mut rest) = self.0.take().map(GzDecoder::into_inner) {
                if rest.fill_buf()?.starts_with(&GZIP_MAGIC[..1]) {
                    self.0 = Some(GzDecoder::new(rest));
                } else {
                    expect_padding(&mut rest)?;
                }
            }
        }
        Ok(0)
    }
}

type Rewound<R> = Chain<Cursor<Vec<u8>>, R>;

/// The first block, and a reader that still begins with it.
pub fn peek<R: Read>(mut reader: R) -> io::Result<(Vec<u8>, Rewound<R>)> {
    let mut head = Vec::with_capacity(TAR_BLOCK);
    reader.by_ref().take(TAR_BLOCK as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(reader)))
}

/// Everything, or `None` if that is more than `limit` bytes.
pub fn read_up_to(reader: &mut dyn Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut data = Vec::new();
    reader.take(limit + 1).read_to_end(&mut data)?;
    Ok((data.len() as u64 <= limit).then_some(data))
}

pub fn drain(reader: &mut dyn Read) -> io::Result<()> {
    let mut chunk = vec![0; CHUNK];
    while reader.read(&mut chunk)? > 0 {}
    Ok(())
}

pub fn expect_padding(reader: &mut dyn Read) -> io::Result<()> {
    let (mut chunk, zeros) = (vec![0; CHUNK], vec![0; CHUNK]);
    while reader.read(&mut chunk)? > 0 {
        if chunk != zeros {
            return Err(io::Error::other("data follows the end of the archive"));
        }
    }
    Ok(())
}
