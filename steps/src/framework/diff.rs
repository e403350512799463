//! Unified diffs, for plans and findings.

use kubewright_node::files::File;
use similar::TextDiff;

/// The keys that kubewright itself writes in a secret file. Their values guard nothing.
const PLAIN_KEYS: [&str; 10] = [
    "file_roots",
    "hash_type",
    "id",
    "interface",
    "master",
    "master_finger",
    "master_port",
    "publish_port",
    "ret_port",
    "worker_threads",
];

pub(crate) fn diff(path: &str, old: &str, new: &str) -> String {
    TextDiff::from_lines(old, new).unified_diff().header(path, path).to_string()
}

/// Between two versions of `file`. Empty if `new` is not text.
pub(crate) fn diff_of(file: &File, old: &[u8], new: &[u8]) -> String {
    let Ok(new) = str::from_utf8(new) else { return String::new() };
    let text = diff(&file.path, &String::from_utf8_lossy(old), new);
    match file.is_secret {
        true => text.lines().enumerate().map(|(n, line)| without_value(n, line) + "\n").collect(),
        false => text,
    }
}

fn without_value(number: usize, line: &str) -> String {
    let (sign, rest) = line.split_at_checked(1).unwrap_or_default();
    let is_plain = number < 2 || sign == "@" || rest.starts_with("# Managed by kubewright");
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "_.- ".contains(c));
    match rest.split_once(':').filter(|(key, _)| is_key(key)) {
        _ if is_plain => line.to_owned(),
        Some((key, _)) if PLAIN_KEYS.contains(&key) => line.to_owned(),
        Some((key, _)) => format!("{sign}{key}: [hidden]"),
        None => format!("{sign}[hidden]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_file_shows_which_keys_change_and_no_value_old_or_new() {
        let file = File::new("/etc/salt/x.conf", "").secret();
        let (old, new) =
            ("id: a\ndb.login: hunter22\n  - swordfish\n", "id: b\ndb.login: letmein\n");
        let text = diff_of(&file, old.as_bytes(), new.as_bytes());
        assert!(text.contains("+id: b") && text.contains("+db.login: [hidden]"), "{text}");
        assert!(["hunter22", "swordfish", "letmein"].iter().all(|secret| !text.contains(secret)));
    }
}
