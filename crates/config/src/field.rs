//! How each kind of field is read from YAML and written back.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    Problem,
    problem::key_path,
    yaml::{Entry, Shape, Yaml},
};

pub(crate) trait Field: Default {
    /// Never given null, which stands for the default.
    fn read(yaml: &Yaml, path: &str, reader: &mut Reader) -> Self;
    /// None when nothing is set.
    fn write(&self) -> Option<Value>;
    /// Keeps the place of a list item or a label that has nothing set.
    fn blank() -> Value {
        Value::Object(serde_json::Map::new())
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    /// Values that a draft cannot hold.
    pub misshapen: Vec<Problem>,
    /// Keys that a draft has no field for.
    pub unread: Vec<Problem>,
}

impl Reader {
    pub fn field<T: Field>(&mut self, yaml: &Yaml, path: &str) -> T {
        if yaml.is_null() { T::default() } else { T::read(yaml, path, self) }
    }

    /// Does not show the value, which may be a misplaced secret.
    pub fn expected(&mut self, wanted: &str, yaml: &Yaml, path: &str) {
        let found = match yaml.shape {
            Shape::List(_) => "a list",
            Shape::Map(_) => "a mapping",
            Shape::Null | Shape::Text { .. } => "text",
        };
        let message = format!("expected {wanted}, but found {found}");
        self.misshapen.push(Problem::error(path, message).at(yaml.line));
    }

    pub fn entries<'a>(&mut self, yaml: &'a Yaml, path: &str, wanted: &str) -> &'a [Entry] {
        if !matches!(yaml.shape, Shape::Map(_)) {
            self.expected(wanted, yaml, path);
        }
        yaml.entries()
    }
}

impl Field for String {
    fn read(yaml: &Yaml, path: &str, reader: &mut Reader) -> Self {
        if yaml.is_collection() {
            reader.expected("a single value", yaml, path);
        }
        yaml.text().to_owned()
    }

    fn write(&self) -> Option<Value> {
        (!self.is_empty()).then(|| self.as_str().into())
    }

    fn blank() -> Value {
        "".into()
    }
}

impl Field for bool {
    fn read(yaml: &Yaml, path: &str, reader: &mut Reader) -> Self {
        let word = yaml.text().to_ascii_lowercase();
        let on = matches!(word.as_str(), "true" | "yes" | "on");
        if !on && !matches!(word.as_str(), "false" | "no" | "off") {
            reader.expected("true or false", yaml, path);
        }
        on
    }

    fn write(&self) -> Option<Value> {
        self.then_some(Value::Bool(true))
    }
}

impl Field for Option<bool> {
    fn read(yaml: &Yaml, path: &str, reader: &mut Reader) -> Self {
        Some(bool::read(yaml, path, reader))
    }

    fn write(&self) -> Option<Value> {
        self.map(Value::Bool)
    }
}

impl Field for Value {
    fn read(yaml: &Yaml, _: &str, _: &mut Reader) -> Self {
        yaml.to_json()
    }

    fn write(&self) -> Option<Value> {
        Some(self.clone())
    }
}

/// A single value counts as a list of one.
impl<T: Field> Field for Vec<T> {
    fn read(yaml: &Yaml, path: &str, reader: &mut Reader) -> Self {
        match &yaml.shape {
            Shape::Text { text, .. } if text.is_empty() => return Self::new(),
            Shape::Text { .. } if T::blank().is_string() => return vec![reader.field(yaml, path)],
            Shape::List(_) => {}
            _ => reader.expected("a list, with \"- \" before each item", yaml, path),
        }
        let items = yaml.items().iter().enumerate();
        items.map(|(index, item)| reader.field(item, &format!("{path}[{index}]"))).collect()
    }

    fn write(&self) -> Option<Value> {
        let items = self.iter().map(|item| item.write().unwrap_or_else(T::blank));
        (!self.is_empty()).then(|| items.collect())
    }
}

impl<T: Field> Field for BTreeMap<String, T> {
    fn read(yaml: &Yaml, path: &str, reader: &mut Reader) -> Self {
        let entries = reader.entries(yaml, path, "a mapping").iter();
        entries
            .map(|entry| {
                (entry.key.clone(), reader.field(&entry.value, &key_path(path, &entry.key)))
            })
            .collect()
    }

    fn write(&self) -> Option<Value> {
        let entries = self.iter().map(|(key, value)| (key, value.write().unwrap_or_else(T::blank)));
        (!self.is_empty()).then(|| entries.collect())
    }
}
