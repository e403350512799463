//! Small files: read whole, replaced atomically, their originals kept.

use base64::{Engine, prelude::BASE64_STANDARD};
use kubewright_model::Failure;
use sha2::{Digest, Sha256};

use crate::{Machine, Script};

/// Content is bytes, since other people's files are not always UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub content: Vec<u8>,
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: String,
    pub content: Vec<u8>,
    pub mode: u32,
    /// A command that is given the new file's path, and must accept it before it replaces the old.
    pub validator: &'static [&'static str],
}

impl File {
    pub fn new(path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), content: content.into(), mode: 0o644, validator: &[] }
    }

    pub fn mode(self, mode: u32) -> Self {
        Self { mode, ..self }
    }

    pub fn validated_by(self, validator: &'static [&'static str]) -> Self {
        Self { validator, ..self }
    }
}

pub fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

impl Machine {
    pub async fn read_file(&self, path: &str) -> Result<Option<Found>, Failure> {
        let script =
            Script::new(r#"if [ -e "$1" ]; then stat -L -c %a "$1"; base64 -w 0 "$1"; fi"#);
        let reply = self.read(script.arg(path).named(format!("reading {path}"))).await?;
        let Some((mode, content)) = reply.split_once('\n') else { return Ok(None) };
        match (u32::from_str_radix(mode, 8), BASE64_STANDARD.decode(content)) {
            (Ok(mode), Ok(content)) => Ok(Some(Found { content, mode })),
            _ => Err(Failure::new(format!("{path} came back garbled"))),
        }
    }

    pub async fn read_text(&self, path: &str) -> Result<Option<String>, Failure> {
        Ok(self
            .read_file(path)
            .await?
            .map(|found| String::from_utf8_lossy(&found.content).into_owned()))
    }

    pub async fn exists(&self, path: &str) -> Result<bool, Failure> {
        self.test(Script::new(r#"[ -e "$1" ]"#).arg(path)).await
    }

    /// The names in a folder; none if it does not exist.
    pub async fn list(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let names =
            self.read(Script::new(r#"if [ -d "$1" ]; then ls -A "$1"; fi"#).arg(folder)).await?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    pub async fn write_file(&self, file: &File) -> Result<(), Failure> {
        let script = Script::new(include_str!("../scripts/write-file.sh"))
            .arg(&file.path)
            .arg(format!("{:o}", file.mode))
            .arg(BASE64_STANDARD.encode(&file.content))
            .args(file.validator);
        self.run(script.named(format!("writing {}", file.path)), &|_| {}).await
    }

    /// Puts back what was there before kubewright first wrote each of these, which may be nothing.
    pub async fn restore_files(&self, paths: &[&str]) -> Result<(), Failure> {
        let script = Script::new(include_str!("../scripts/restore-files.sh")).args(paths);
        self.run(script.named("restoring files"), &|_| {}).await
    }
}
