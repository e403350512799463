//! Reading and writing files.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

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

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::error("", format!("cannot read {}: {error}", path.display())))?;
    check_size(bytes.len()).map(|()| bytes)
}

/// A cluster file's text: UTF-8, or UTF-16 with a byte order mark. Other bytes become U+FFFD.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    let text = encoding_rs::UTF_8.decode(&read_bytes(path)?).0.into_owned();
    // A comment in another encoding does no harm until the file is written again.
    let is_garbled = |line: &str| {
        let code = if line.starts_with('#') { "" } else { line.split(" #").next().unwrap_or(line) };
        code.contains(['\0', char::REPLACEMENT_CHARACTER])
    };
    let Some(index) = text.lines().position(is_garbled) else { return Ok(text) };
    let problem = Problem::error("", "this line is not UTF-8 text; save the file as UTF-8");
    Err(Problem { line: Some(index + 1), ..problem })
}

/// Replaces the file whole or not at all. It keeps its mode, and a symbolic link stays one.
pub fn save(path: &Path, text: &str) -> io::Result<()> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(io::Error::other(
            "its comments are not UTF-8, and would be lost; save it as UTF-8 first",
        ));
    }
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
