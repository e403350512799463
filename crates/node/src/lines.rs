//! Cuts a stream of bytes into lines, in bounded memory, and remembers the last of them.

use std::collections::VecDeque;

use kubewright_ssh::Stream;

use crate::OnLine;

const LONGEST_LINE: usize = 8192;
const TAIL: usize = 60;

pub(crate) struct Lines<'a> {
    on_line: OnLine<'a>,
    /// The unfinished line of standard output, and of standard error.
    partial: [Vec<u8>; 2],
    tail: VecDeque<String>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(on_line: OnLine<'a>) -> Self {
        Self { on_line, partial: Default::default(), tail: VecDeque::new() }
    }

    pub(crate) fn push(&mut self, stream: Stream, bytes: &[u8]) {
        let stream = usize::from(matches!(stream, Stream::Stderr));
        for &byte in bytes {
            if !matches!(byte, b'\n' | b'\r') {
                self.partial[stream].push(byte);
            }
            if matches!(byte, b'\n' | b'\r') || self.partial[stream].len() >= LONGEST_LINE {
                self.end_line(stream);
            }
        }
    }

    fn end_line(&mut self, stream: usize) {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.partial[stream])).into_owned();
        if !line.trim().is_empty() {
            (self.on_line)(&line);
            if self.tail.len() == TAIL {
                self.tail.pop_front();
            }
            self.tail.push_back(line);
        }
    }

    pub(crate) fn into_tail(mut self) -> Vec<String> {
        self.end_line(0);
        self.end_line(1);
        self.tail.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_split_across_chunks_survives_and_streams_do_not_mix() {
        let mut lines = Lines::new(&|_| {});
        let text = "节点\r\nlast".as_bytes();
        lines.push(Stream::Stdout, &text[..2]);
        lines.push(Stream::Stderr, b"warning\n");
        lines.push(Stream::Stdout, &text[2..]);
        assert_eq!(lines.into_tail(), ["warning", "节点", "last"]);
    }
}
