//! A script's input and output.

use tokio::io::AsyncRead;

pub enum Stdin {
    None,
    Bytes(Vec<u8>),
    /// A script sees a broken or cancelled stream as one that ended, so it should verify a checksum.
    Stream(Box<dyn AsyncRead + Send + Unpin>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}
