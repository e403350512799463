//! A script as a command line that a test can read and match.

use std::{fs, path::Path, sync::LazyLock};

use kubewright_node::{Reply, Script};

/// The product's script files: name and text.
static FILES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (mut left, mut files) = (vec![root.join("crates/node"), root.join("steps")], Vec::new());
    while let Some(path) = left.pop() {
        left.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        if path.extension().is_some_and(|extension| extension == "sh") {
            files.push((
                path.file_name().unwrap().display().to_string(),
                fs::read_to_string(path).unwrap(),
            ));
        }
    }
    files
});

pub struct Call {
    /// A script's file name, or else its text. Then its arguments.
    words: Vec<String>,
    pub line: String,
    pub is_probe: bool,
    pub input: Vec<u8>,
}

/// The last file that `text` is made of, or what it has beside such files.
fn program(text: &str) -> String {
    let mut rest = text;
    while let Some((name, file)) = FILES.iter().find(|(_, file)| rest.starts_with(file.as_str())) {
        rest = &rest[file.len()..];
        if rest.is_empty() {
            return name.clone();
        }
    }
    rest.to_owned()
}

impl Call {
    pub fn of(script: &Script, input: Vec<u8>) -> Self {
        let is_probe = script.text().starts_with("text=$1; shift;");
        let mut words = script.arguments().to_vec();
        match script.text() {
            r#""$@""# => {}
            _ if is_probe => words[0] = program(&words[0]),
            text => words.insert(0, program(text)),
        }
        Self { line: words.join(" "), words, is_probe, input }
    }

    pub fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }
}

pub fn ok(stdout: impl Into<String>) -> Reply {
    Reply { stdout: stdout.into(), ..Reply::default() }
}

pub fn fail(stderr: impl Into<String>) -> Reply {
    Reply { status: 1, stderr: stderr.into(), ..Reply::default() }
}

pub fn done<T>(_: T) -> Reply {
    ok("")
}

pub fn holds(condition: bool) -> Reply {
    if condition { ok("") } else { fail("") }
}

pub fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Reply {
    ok(lines.into_iter().map(|line| format!("{}\n", line.as_ref())).collect::<String>())
}
