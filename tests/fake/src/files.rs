//! The commands that read and write files.

use std::{collections::BTreeSet, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};
use kubewright_node::Reply;

use crate::{
    call::{Call, done, holds, lines, ok},
    state::Node,
};

const ORIGINALS: &str = "/var/lib/kubewright/originals";
const UNKEPT: [&str; 4] =
    ["/run/", "/var/lib/kubewright/", "/var/lib/kubelet/", "/etc/kubernetes/"];
const BACKUPS: &str = "/var/lib/kubewright/backups";
const CHECKSUMS: &str = "/var/lib/kubewright/checksums";

fn note_checksum(node: &mut Node, entry: &str) {
    node.write(CHECKSUMS, format!("{}{entry}\n", node.text(CHECKSUMS)));
}

pub fn write(node: &mut Node, path: &str, mode: &str, content: &str, checksum: &str) {
    let original = format!("{ORIGINALS}{path}");
    let is_kept = node.has(&original) || node.has(&format!("{original}.absent"));
    match node.files.get(path).cloned() {
        _ if is_kept || UNKEPT.iter().any(|folder| path.starts_with(folder)) => {}
        Some(old) => node.write(&original, old.content),
        None => node.write(&format!("{original}.absent"), ""),
    }
    if !checksum.is_empty() {
        note_checksum(node, &format!("{checksum} {path}"));
    }
    node.write(path, BASE64_STANDARD.decode(content).unwrap());
    node.files.get_mut(path).unwrap().mode = u32::from_str_radix(mode, 8).unwrap();
}

fn restore(node: &mut Node, path: &str) {
    if let Some(original) = node.files.remove(&format!("{ORIGINALS}{path}")) {
        node.write(path, original.content);
    } else if node.files.remove(&format!("{ORIGINALS}{path}.absent")).is_some() {
        node.remove(path);
    }
}

fn unpack(node: &mut Node, folder: &str, tarball: &[u8]) {
    for mut entry in tar::Archive::new(tarball).entries().unwrap().map(Result::unwrap) {
        let mut content = Vec::new();
        entry.read_to_end(&mut content).unwrap();
        if entry.header().entry_type().is_file() {
            node.write(&format!("{folder}/{}", entry.path().unwrap().display()), content);
        }
    }
}

/// Copies a file or a folder to the dated backups.
pub fn keep_copy(node: &mut Node, path: &str) {
    let kept = node.files.clone().into_iter().filter(|(own, _)| own.starts_with(path));
    kept.for_each(|(path, file)| node.write(&format!("{BACKUPS}/dated{path}"), file.content));
}

pub fn answer(node: &mut Node, call: &Call) -> Option<Reply> {
    let names = |folder| {
        BTreeSet::from_iter(node.below(folder).filter_map(|(path, _)| path.split('/').next()))
    };
    Some(match call.words()[..] {
        [text, path] if text.contains("stat -L -c %a") => {
            let file = node.files.get(path);
            ok(file
                .map(|it| format!("{:o}\n{}", it.mode, BASE64_STANDARD.encode(&it.content)))
                .unwrap_or_default())
        }
        [r#"[ -e "$1" ]"#, path] | ["test", "-e", path] => holds(node.has(path)),
        [r#"[ ! -e "$1" ]"#, path] => holds(!node.has(path)),
        [text, path] if text.contains(r#"[ -e "$1.absent" ]"#) => {
            holds(node.has(path) || node.has(&format!("{path}.absent")))
        }
        [text, folder] if text.contains(r#"ls -A "$1""#) => lines(names(folder)),
        ["ls", "-A", folder] => lines(names(folder)),
        [text, folder] if text.contains("-printf '%s %P") => {
            lines(node.below(folder).map(|(path, file)| format!("{} {path}", file.content.len())))
        }
        [text, folder] if text.contains("-type f -printf '%P") => {
            lines(node.below(folder).map(|(path, _)| path))
        }
        ["grep", "-qsx", line, path] => holds(node.text(path).lines().any(|own| own == line)),
        [text, path] if text.starts_with("du -sb") => ok(node.text(path).len().to_string()),
        [text, ref paths @ ..] if text.contains("df --block-size") => lines(
            paths
                .iter()
                .map(|_| if node.switches.contains("full disk") { "10 /" } else { "38555 /" }),
        ),
        ["write-file.sh", path, mode, content, checksum, ..] => {
            done(write(node, path, mode, content, checksum))
        }
        [r#"note_checksum "$1""#, entry] => done(note_checksum(node, entry)),
        ["changed-files.sh"] => holds(true),
        [r#"is_package_default "$1""#, _] => holds(false),
        ["restore-files.sh", ref paths @ ..] => {
            done(paths.iter().for_each(|path| restore(node, path)))
        }
        ["keep-copy.sh", path, _] => done(keep_copy(node, path)),
        ["receive.sh", path, _] => done(node.write(path, call.input.clone())),
        ["unpack.sh", folder] => done(unpack(node, folder, &call.input)),
        [text, ref paths @ ..]
            if text == "rm"
                || text.starts_with("rm -f ")
                || text.starts_with("for path; do\n    rm") =>
        {
            done(paths.iter().for_each(|path| node.remove(path)))
        }
        [text, ref paths @ ..] if text.contains(r#"mv -v -- "$@" "$backup""#) => {
            done(paths.iter().for_each(|path| {
                keep_copy(node, path);
                node.remove(path);
            }))
        }
        [text, _] if text.starts_with("install -d") => ok(""),
        ["valuables.sh", _] => lines(node.has(BACKUPS).then(|| format!("move {BACKUPS}"))),
        _ => return None,
    })
}
