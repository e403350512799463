//! Reading and writing files.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use kubewright_model::Cluster;

use crate::{
    MAX_BYTES, Problem,
    check::Checker,
    keys::{Document, HEADER},
    problem::quoted,
    size::check_size,
    yaml::Lines,
};

#[derive(Clone, Debug)]
pub struct Loaded {
    pub cluster: Cluster,
    pub warnings: Vec<Problem>,
}

/// Fails with every error in the file, in the order of their lines.
pub fn load(path: &Path) -> Result<Loaded, Vec<Problem>> {
    let Document { yaml, draft, misshapen } = Document::read(&read_text(path)?)?;
    if yaml.entries().is_empty() {
        return Err(Problem::error("", "the file is empty; run `kubewright` to fill it in").into());
    }
    let mut checker = Checker::new(path.parent().unwrap_or(path)).with_files();
    let cluster = checker.cluster(&draft);
    let mut problems = checker.problems;
    for (key, value) in HEADER {
        if !yaml.entries().iter().any(|entry| entry.key == key) {
            problems.push(Problem::error(key, format!("missing; add \"{key}: {value}\"")));
        }
    }
    // A value of the wrong shape is absent from the draft, which is no second mistake.
    let explained: std::collections::HashSet<&str> =
        misshapen.iter().map(|problem| &*problem.path).collect();
    problems.retain(|problem| {
        let parents = problem.path.match_indices(['.', '[']).map(|(end, _)| &problem.path[..end]);
        !parents.chain([&*problem.path]).any(|path| !path.is_empty() && explained.contains(path))
    });
    if !problems.is_empty() {
        let lines = Lines::of(&yaml);
        problems.iter_mut().for_each(|problem| problem.line = lines.find(&problem.path));
    }
    problems.extend(misshapen);
    problems.sort_by_key(|problem| problem.line.unwrap_or(usize::MAX));
    let (errors, warnings): (Vec<_>, _) = problems.into_iter().partition(Problem::is_error);
    if errors.is_empty() { Ok(Loaded { cluster, warnings }) } else { Err(errors) }
}

/// A file's text, whatever its encoding.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::error("", format!("cannot read {}: {error}", path.display())))?;
    decode(&bytes)
}

/// Bytes as text: UTF-8, UTF-16 with a byte order mark, or a legacy encoding such as GBK.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, Problem> {
    check_size(bytes.len())?;
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(Problem::error("", "this is a workbook or an archive; save the sheet as CSV"));
    }
    let encoding = if str::from_utf8(bytes).is_ok() {
        encoding_rs::UTF_8
    } else {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        // A header is too little to go on, and Chinese is the only non-Latin script that is understood.
        detector.guess(Some(b"cn"), Utf8Detection::Allow)
    };
    let (text, ..) = encoding.decode(bytes);
    if text.contains('\0') {
        return Err(Problem::error(
            "",
            "this is not text, as it holds NUL bytes; save it as UTF-8",
        ));
    }
    Ok(text.into_owned())
}

/// Replaces the file whole or not at all. It keeps its mode, and a symbolic link stays one.
pub fn save(path: &Path, text: &str) -> io::Result<()> {
    let path = link_target(&std::path::absolute(path)?)?;
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new()
        .prefix(".kubewright-")
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    if let Ok(old) = fs::metadata(&path) {
        if !old.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        // Only root can give a file away, and anyone else is right to own what they write.
        let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    File::open(folder)?.sync_all()
}

/// Takes one node out of a cluster file, and leaves its other lines as they are.
pub fn remove_node(path: &Path, name: &str) -> Result<(), Problem> {
    let text = read_text(path)?;
    let mut draft = Document::read(&text)?.draft;
    let Some(index) = draft.nodes.iter().position(|node| node.name == name) else {
        return Err(Problem::error("nodes", format!("no node is called {}", quoted(name))));
    };
    draft.nodes.remove(index);
    save(path, &draft.to_text(Some(&text))?)
        .map_err(|error| Problem::error("", format!("cannot write {}: {error}", path.display())))
}

/// Unlike `canonicalize`, follows a link to a file that does not exist yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
