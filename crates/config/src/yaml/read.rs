//! Builds the tree from the parser's events, within limits on size, depth and aliases.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Parser, ScalarStyle};

use super::{Entry, Shape, Yaml};
use crate::{Problem, problem::quoted, size::check_size};

const MAX_DEPTH: usize = 64;
/// How many values anchors and aliases may copy, counting a long text as several.
const MAX_COPIED: usize = 300_000;

/// The documents that are not empty, and a problem for each repeated key.
pub(crate) fn read(text: &str) -> Result<(Vec<Yaml>, Vec<Problem>), Problem> {
    check_size(text.len())?;
    let text = text.trim_start_matches('\u{feff}');
    let mut builder = Builder::default();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let line = error.marker().line();
            let hint = hint(text, line);
            Problem::error("", format!("not valid YAML: {}{hint}", error.info())).at(line)
        })?;
        let line = span.start.line();
        builder.take(event, line).map_err(|cause| Problem::error("", cause).at(line))?;
    }
    builder.documents.retain(|document| !document.is_null());
    Ok((builder.documents, builder.repeats))
}

/// As [`read`], but a repeated key fails.
pub(crate) fn read_strictly(text: &str) -> Result<Vec<Yaml>, Vec<Problem>> {
    let (documents, repeats) = read(text)?;
    if repeats.is_empty() { Ok(documents) } else { Err(repeats) }
}

/// The usual causes in text that was pasted from a web page or typed with an input method.
fn hint(text: &str, line: usize) -> String {
    // The parser often notices only on the line after the mistake.
    let near =
        (1..).zip(text.lines()).skip(line.saturating_sub(2)).take(if line > 1 { 2 } else { 1 });
    let cause = |(number, written): (usize, &str)| {
        let code = written.split('#').next().unwrap_or_default();
        let cause = if code.starts_with("```") {
            "is a Markdown fence; remove it"
        } else if code.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
            "has a no-break or full-width space; use a plain one"
        } else if code.contains(['：', '，']) {
            "has a full-width colon or comma; use a plain one"
        } else if code.trim_start_matches(' ').starts_with('\t') {
            "starts with a tab; indent with plain spaces"
        } else {
            return None;
        };
        Some(format!("; line {number} {cause}"))
    };
    near.filter_map(cause).next().unwrap_or_default()
}

#[derive(Default)]
struct Builder {
    open: Vec<Collection>,
    anchors: HashMap<usize, Yaml>,
    copied: usize,
    documents: Vec<Yaml>,
    repeats: Vec<Problem>,
}

struct Collection {
    line: usize,
    anchor: usize,
    /// Of a mapping, keys and values in turn.
    children: Vec<Yaml>,
}

impl Builder {
    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), &'static str> {
        let (yaml, anchor) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.open.push(Collection { line, anchor: anchor_id, children: Vec::new() });
                return self.check_depth(0);
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Collection { line, anchor, children }) = self.open.pop() else {
                    return Ok(());
                };
                let shape = match event {
                    Event::SequenceEnd { .. } => Shape::List(children),
                    _ => Shape::Map(self.pair(children)?),
                };
                (Yaml { line, shape }, anchor)
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let quoted = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let null = !quoted && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                let shape =
                    if null { Shape::Null } else { Shape::Text { text: value.into(), quoted } };
                (Yaml { line, shape }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let target =
                    self.anchors.get(&anchor_id).ok_or("an alias is inside its own anchor")?;
                let copy = Yaml { line, shape: target.shape.clone() };
                self.charge(&copy)?;
                (copy, 0)
            }
            _ => return Ok(()),
        };
        if anchor != 0 {
            self.charge(&yaml)?;
            self.anchors.insert(anchor, yaml.clone());
        }
        self.open.last_mut().map_or(&mut self.documents, |parent| &mut parent.children).push(yaml);
        Ok(())
    }

    fn pair(&mut self, children: Vec<Yaml>) -> Result<Vec<Entry>, &'static str> {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            if key.is_collection() {
                return Err("a key must be text; put quotes around a value that starts with {{");
            }
            if key.text() == "<<" && value.is_collection() {
                let sources = std::iter::once(&value).chain(value.items());
                merged.extend(sources.flat_map(Yaml::entries).cloned());
            } else if let Some(first) = seen.insert(key.text().to_owned(), key.line) {
                let message = format!("the key {} is already on line {first}", quoted(key.text()));
                self.repeats.push(Problem::error("", message).at(key.line));
            } else {
                entries.push(Entry { key: key.text().to_owned(), line: key.line, value });
            }
        }
        let mut taken: HashSet<String> = seen.into_keys().collect();
        entries.extend(merged.into_iter().filter(|entry| taken.insert(entry.key.clone())));
        Ok(entries)
    }

    fn charge(&mut self, copy: &Yaml) -> Result<(), &'static str> {
        let (weight, depth) = measure(copy);
        self.copied += weight;
        if self.copied > MAX_COPIED {
            return Err("aliases expand to far more than any cluster needs");
        }
        self.check_depth(depth)
    }

    fn check_depth(&self, more: usize) -> Result<(), &'static str> {
        if self.open.len() + more > MAX_DEPTH { Err("nested too deeply") } else { Ok(()) }
    }
}

fn measure(yaml: &Yaml) -> (usize, usize) {
    let keys: usize = yaml.entries().iter().map(|entry| entry.key.len()).sum();
    let children = yaml.items().iter().chain(yaml.entries().iter().map(|entry| &entry.value));
    let own = (1 + (yaml.text().len() + keys) / 32, 0);
    children
        .map(measure)
        .fold(own, |(weight, depth), child| (weight + child.0, depth.max(child.1 + 1)))
}
