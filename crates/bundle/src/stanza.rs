//! The entries of a `Packages` index.

use deb822_fast::{Paragraph, ParagraphReader};

use crate::error::printable;

const RELATIONS: [&str; 8] = [
    "Breaks",
    "Conflicts",
    "Depends",
    "Essential",
    "Multi-Arch",
    "Pre-Depends",
    "Provides",
    "Replaces",
];

#[derive(PartialEq)]
pub struct Stanza {
    pub name: String,
    pub version: String,
    pub architecture: String,
    pub installed_kb: u64,
    pub relations: String,
    pub filename: String,
    pub size: u64,
    pub sha256: Option<String>,
}

/// An error completes the sentence "the index ...".
pub fn parse(data: &[u8]) -> Result<Vec<Stanza>, String> {
    // Old packages name their maintainers in Latin-1.
    let text = String::from_utf8_lossy(data);
    ParagraphReader::new(text.as_bytes())
        .map(|paragraph| match paragraph {
            Ok(paragraph) => stanza(&paragraph),
            Err(error) => Err(format!("cannot be parsed ({:.80})", printable(error.to_string()))),
        })
        .collect()
}

pub(crate) fn stanza(paragraph: &Paragraph) -> Result<Stanza, String> {
    let get = |field| paragraph.get(field).map(str::trim);
    let lacks = |field| format!("has no valid {field} for {:?}", get("Package").unwrap_or("?"));
    let word = |field| {
        let valid = |value: &&str| {
            value.starts_with(|first: char| first.is_ascii_alphanumeric())
                && value.bytes().all(|byte| byte.is_ascii_graphic())
        };
        get(field).filter(valid).map(String::from).ok_or_else(|| lacks(field))
    };
    let line = |field| Some(format!("{field}: {}\n", get(field)?.replace(char::is_control, " ")));
    Ok(Stanza {
        name: word("Package")?,
        version: word("Version")?,
        architecture: word("Architecture")?,
        installed_kb: get("Installed-Size").and_then(|size| size.parse().ok()).unwrap_or(0),
        relations: RELATIONS.into_iter().filter_map(line).collect(),
        filename: get("Filename").ok_or_else(|| lacks("Filename"))?.into(),
        size: get("Size").and_then(|size| size.parse().ok()).ok_or_else(|| lacks("Size"))?,
        sha256: get("SHA256").map(str::to_lowercase),
    })
}
