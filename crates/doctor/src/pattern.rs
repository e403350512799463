//! Patterns for log lines, loose enough to survive the ways in which logs are quoted and pasted.
//!
//! `a | b & c & !d` matches a line that holds `a` or `b`, and `c`, and not `d`, in any order. Lines
//! are compared in lower case, without quotes or backslashes, and with runs of spaces made one.

pub fn normalise(line: &str) -> String {
    let line = line.replace("\\n", " ").replace("\\t", " ").to_lowercase();
    let bare = line.replace(['"', '\'', '`', '\\', '‘', '’', '“', '”'], "");
    bare.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// How many characters of the pattern a normalised line holds, if it matches: more is more specific.
pub fn strength(pattern: &str, line: &str) -> Option<usize> {
    pattern
        .split(" & ")
        .map(|term| match term.strip_prefix('!') {
            Some(unwanted) => (!line.contains(unwanted)).then_some(0),
            None => term.split(" | ").filter(|words| line.contains(words)).map(str::len).max(),
        })
        .sum()
}

/// Whether any part of a normalised text could match. Spares a long log most of the search.
pub fn could_match(pattern: &str, text: &str) -> bool {
    pattern.split(" & ").all(|term| term.starts_with('!') || strength(term, text).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_case_and_spacing_do_not_matter() {
        let line = normalise(r#"Failed  to find plugin \"bridge\" in path"#);
        assert!(strength("find plugin bridge in path", &line).is_some());
    }

    #[test]
    fn terms_combine() {
        let pattern = "lock | mutex & held & !by me";
        assert_eq!(strength(pattern, "held: the mutex"), Some(9));
        assert_eq!(strength(pattern, "the lock is free"), None);
        assert_eq!(strength(pattern, "the lock is held by me"), None);
    }

    #[test]
    fn every_sign_is_written_as_lines_are_normalised() {
        for sign in crate::catalog::causes().all().flat_map(|cause| cause.signs) {
            assert_eq!(&normalise(sign), sign);
        }
    }
}
