//! A marked block inside a file that somebody else owns.

use kubewright_model::failure;
use kubewright_node::files::{File, Owned};

use super::{context::Context, outcome::Outcome};

#[derive(Clone, Copy)]
pub(crate) enum Place {
    Top,
    Bottom,
}

/// `text` with `body` as its block, which stays where it is if there is one. An empty body removes it.
pub(crate) fn with_block(
    text: &[u8],
    name: &str,
    body: &str,
    place: Place,
) -> Result<Vec<u8>, String> {
    let (begin, end) = (format!("# BEGIN {name}"), format!("# END {name}"));
    let block = if body.is_empty() { String::new() } else { format!("{begin}\n{body}{end}\n") };
    let lines: Vec<&[u8]> = text.split_inclusive(|byte| *byte == b'\n').collect();
    let find = |marker: &str| -> Vec<usize> {
        (0..lines.len()).filter(|index| lines[*index].trim_ascii() == marker.as_bytes()).collect()
    };
    let (mut before, after) = match (find(&begin).as_slice(), find(&end).as_slice(), place) {
        (&[first], &[last], _) if first < last => {
            (lines[..first].concat(), lines[last + 1..].concat())
        }
        ([], [], _) if body.is_empty() => return Ok(text.to_vec()),
        ([], [], Place::Top) => (Vec::new(), text.to_vec()),
        ([], [], Place::Bottom) => (text.to_vec(), Vec::new()),
        _ => {
            return Err(format!(
                "it needs exactly one \"{begin}\" line, followed by one \"{end}\" line"
            ));
        }
    };
    if before.last().is_some_and(|byte| *byte != b'\n') {
        before.push(b'\n');
    }
    Ok([before, block.into_bytes(), after].concat())
}

/// `text` without a block that something else wrote. Broken markers leave it as it is.
pub(crate) fn without_block(text: &[u8], name: &str) -> Vec<u8> {
    with_block(text, name, "", Place::Bottom).unwrap_or_else(|_| text.to_vec())
}

impl Context<'_> {
    /// The node's file at `path` with our block in it. `mode` is for a file that does not exist yet.
    pub(crate) async fn with_block(
        &self,
        path: &str,
        body: &str,
        place: Place,
        mode: u32,
    ) -> Outcome<File> {
        let (text, mode) =
            self.machine.read_file(path).await?.map_or((Vec::new(), mode), |f| (f.content, f.mode));
        let edited = with_block(&text, "kubewright", body, place);
        Ok(File::new(path, edited.map_err(|why| failure!("cannot edit {path}: {why}"))?)
            .mode(mode)
            .owning(Owned::Block))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds_replaces_and_removes_only_its_own_lines() {
        let theirs = b"127.0.0.1 localhost # \xb1\xbe\xbb\xfa";
        let added = with_block(theirs, "x", "a\n", Place::Bottom).unwrap();
        assert_eq!(added, [theirs.as_slice(), b"\n# BEGIN x\na\n# END x\n"].concat());
        let grown = [added.as_slice(), b"later\n"].concat();
        let replaced = with_block(&grown, "x", "b\n", Place::Bottom).unwrap();
        assert_eq!(replaced, [theirs.as_slice(), b"\n# BEGIN x\nb\n# END x\nlater\n"].concat());
        assert_eq!(
            with_block(&replaced, "x", "", Place::Bottom).unwrap(),
            [theirs.as_slice(), b"\nlater\n"].concat()
        );
    }

    #[test]
    fn a_lost_end_marker_never_swallows_the_rest_of_the_file() {
        assert!(with_block(b"# BEGIN x\na\ntheirs\n", "x", "b\n", Place::Bottom).is_err());
    }
}
