//! Something wrong with, or worth knowing about, one place in a file.

use std::fmt;

use kubewright_model::{Severity, printable};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub severity: Severity,
    /// The keys that lead to it, such as `nodes[2].address`. Empty for the file as a whole.
    pub path: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Problem {
    pub fn error(path: &str, message: impl AsRef<str>) -> Self {
        let one_line = |text: &str| printable(text).replace(['\n', '\t'], " ");
        let (path, message) = (one_line(path), one_line(message.as_ref()));
        Self { severity: Severity::Error, path, line: None, message }
    }

    pub fn warning(path: &str, message: impl AsRef<str>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(path, message) }
    }

    pub fn info(path: &str, message: impl AsRef<str>) -> Self {
        Self { severity: Severity::Info, ..Self::error(path, message) }
    }

    pub fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Leaves the severity and the file's name for the caller to add.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

impl From<Problem> for Vec<Problem> {
    fn from(problem: Problem) -> Self {
        vec![problem]
    }
}

pub(crate) fn key_path(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") }
}

/// The user's text for a message: short, escaped, and without the password of a `user:password@host`.
pub(crate) fn quoted(text: &str) -> String {
    let text = match text.rsplit_once('@') {
        Some((login, host)) if login.contains(':') => format!("[hidden]@{host}"),
        _ => text.to_owned(),
    };
    let first_line = text.split_inclusive('\n').next().unwrap_or_default();
    let start: String = first_line.chars().take(70).collect();
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}

/// The choice that `word` is most likely a slip for.
pub(crate) fn closest<'a>(word: &str, choices: &[&'a str]) -> Option<&'a str> {
    let bare = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let likeness = |choice: &str| strsim::jaro_winkler(&bare(word), &bare(choice));
    let best = choices.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(best) > 0.8).then_some(best)
}
