//! YAML as a tree that keeps each value's line and spelling, so that `1.30` stays `1.30`.

mod read;
pub(crate) mod write;

use std::collections::HashMap;

pub(crate) use read::{read, read_strictly};
use serde_json::Value;

use crate::problem::key_path;

#[derive(Clone, Debug)]
pub(crate) struct Yaml {
    pub line: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Null,
    Text { text: String, quoted: bool },
    List(Vec<Yaml>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Yaml,
}

static ABSENT: Yaml = Yaml { line: 1, shape: Shape::Null };

impl Yaml {
    pub fn string(text: &str, line: usize) -> Self {
        Self { line, shape: Shape::Text { text: text.to_owned(), quoted: true } }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Null)
    }

    pub fn is_collection(&self) -> bool {
        matches!(self.shape, Shape::List(_) | Shape::Map(_))
    }

    /// Empty unless this is a single value.
    pub fn text(&self) -> &str {
        if let Shape::Text { text, .. } = &self.shape { text } else { "" }
    }

    pub fn items(&self) -> &[Self] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    /// The value under dotted `keys`, or null.
    pub fn get(&self, keys: &str) -> &Self {
        keys.split('.').fold(self, |parent, key| {
            let entry = parent.entries().iter().find(|entry| entry.key == key);
            entry.map_or(&ABSENT, |entry| &entry.value)
        })
    }

    pub fn to_json(&self) -> Value {
        match &self.shape {
            Shape::Null => Value::Null,
            Shape::Text { text, quoted: true } => text.as_str().into(),
            Shape::Text { text, .. } => match text.as_str() {
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                _ => text.parse().map_or_else(|_| text.as_str().into(), Value::Number),
            },
            Shape::List(items) => items.iter().map(Self::to_json).collect(),
            Shape::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect()
            }
        }
    }
}

/// The line of every path in a document.
pub(crate) struct Lines(HashMap<String, usize>);

impl Lines {
    pub fn of(document: &Yaml) -> Self {
        let mut lines = Self(HashMap::new());
        lines.walk(document, "");
        lines
    }

    fn walk(&mut self, yaml: &Yaml, path: &str) {
        // Longer paths lie under unknown keys, and copying them for each child is quadratic.
        if path.len() > 400 {
            return;
        }
        let items = yaml.items().iter().enumerate();
        let items = items.map(|(index, item)| (format!("{path}[{index}]"), item.line, item));
        let entries = yaml.entries().iter();
        let entries = entries.map(|entry| (key_path(path, &entry.key), entry.line, &entry.value));
        for (path, line, child) in items.chain(entries) {
            self.walk(child, &path);
            self.0.insert(path, line);
        }
    }

    /// A key that is missing gets the line of the mapping that lacks it.
    pub fn find(&self, mut path: &str) -> Option<usize> {
        loop {
            if let Some(line) = self.0.get(path) {
                return Some(*line);
            }
            path = &path[..path.rfind(['.', '['])?];
        }
    }
}
