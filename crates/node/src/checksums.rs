//! The checksum of everything that kubewright has written on a node, by which its files are told from others'.

use kubewright_model::Failure;

use crate::{Machine, Script, files::sha256};

#[derive(Clone, Debug, Default)]
pub struct Checksums(String);

impl Checksums {
    /// Whether kubewright has ever written `content` at `path`.
    pub fn has(&self, path: &str, content: &[u8]) -> bool {
        let entry = format!("{} {path}", sha256(content));
        self.0.lines().any(|line| line == entry)
    }

    pub fn has_any_for(&self, path: &str) -> bool {
        self.0.lines().any(|line| line.split_once(' ').is_some_and(|(_, noted)| noted == path))
    }
}

impl Machine {
    pub async fn checksums(&self) -> Result<Checksums, Failure> {
        Ok(Checksums(self.read_text("/var/lib/kubewright/checksums").await?.unwrap_or_default()))
    }

    /// Counts `content` at `path` as kubewright's own from now on.
    pub async fn note_checksum(&self, path: &str, content: &[u8]) -> Result<(), Failure> {
        let text = concat!(include_str!("../scripts/note-checksum.sh"), r#"note_checksum "$1""#);
        let script = Script::new(text).arg(format!("{} {path}", sha256(content)));
        self.run(script.named(format!("noting the checksum of {path}")), &|_| {}).await
    }

    /// One quick look at all files. False means that none of kubewright's has been edited.
    pub async fn may_have_edits(&self) -> Result<bool, Failure> {
        self.test(Script::new(include_str!("../scripts/changed-files.sh"))).await
    }

    pub async fn is_package_default(&self, path: &str) -> Result<bool, Failure> {
        let text = concat!(include_str!("packages/query.sh"), r#"is_package_default "$1""#);
        self.test(Script::new(text).arg(path)).await
    }

    /// The files in a folder, and below it, that kubewright has written.
    pub async fn written_below(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let list = Script::new(r#"if [ -d "$1" ]; then find "$1" -type f -printf '%P\n'; fi"#);
        let names = self.read(list.arg(format!("/var/lib/kubewright/originals{folder}"))).await?;
        Ok(names
            .lines()
            .map(|name| format!("{folder}/{}", name.trim_end_matches(".absent")))
            .collect())
    }

    /// Whether kubewright has written `path`, with or without noting a checksum.
    pub async fn has_written(&self, path: &str) -> Result<bool, Failure> {
        let kept = Script::new(r#"[ -e "$1" ] || [ -e "$1.absent" ]"#);
        self.test(kept.arg(format!("/var/lib/kubewright/originals{path}"))).await
    }
}
