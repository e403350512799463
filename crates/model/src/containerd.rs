//! containerd's configuration as data, so that it can be merged and compared.

use std::{fmt, str::FromStr};

use toml::{Table, Value};

/// Keys that kubewright sets itself, from the node and the Kubernetes version.
const DERIVED: [&str; 6] = [
    "version",
    "sandbox",
    "sandbox_image",
    "SystemdCgroup",
    "restrict_oom_score_adj",
    "disabled_plugins",
];

/// Values that kubewright's configuration has too, or that mean the same as none.
const USUAL: [(&str, &str); 8] = [
    ("path", "/var/lib/containerd/opt"),
    ("runtime_type", "io.containerd.runc.v2"),
    ("bin_dir", "/opt/cni/bin"),
    ("bin_dirs", "/opt/cni/bin"),
    ("conf_dir", "/etc/cni/net.d"),
    ("config_path", "/etc/containerd/certs.d"),
    ("imports", "/etc/containerd/conf.d/*.toml"),
    ("endpoint", "https://registry-1.docker.io"),
];

/// The `bin_dir` of Debian's own file. It matters only where pods already use it.
pub const DEBIAN_CNI_FOLDER: &str = "/usr/lib/cni";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings(Table);

impl FromStr for Settings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.get(..start).unwrap_or_default().matches('\n').count() + 1;
            // The parser's own excerpt could show a password.
            format!("{} in its line {line}", error.message().trim_end())
        })
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Settings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The folder for its data, if one is set.
    pub fn root(&self) -> Option<&str> {
        self.0.get("root")?.as_str()
    }

    pub fn has_plugin(&self, name: &str) -> bool {
        self.0.get("plugins").is_some_and(|plugins| plugins.get(name).is_some())
    }

    /// Tables merge. Any other value in `over` replaces the one here.
    pub fn merged(mut self, over: &Self) -> Self {
        merge(&mut self.0, &over.0);
        self
    }

    /// The settings that `other` lacks, or has another value for.
    pub fn beyond(&self, other: &Self) -> Self {
        self.filtered(&|path, value| other.get(path) != Some(value))
    }

    /// Without the keys that kubewright derives, and the registry logins that it writes.
    pub fn without_derived(&self) -> Self {
        self.filtered(&|path, _| !matches!(path, [.., "auth", "auth"]) && !is_derived(path))
    }

    /// What somebody has chosen: neither containerd's `defaults` nor what kubewright would set.
    pub fn chosen(&self, defaults: &Self) -> Self {
        self.beyond(defaults).filtered(&|path, value| !is_derived(path) && !is_usual(path, value))
    }

    pub fn without_debians_cni_folder(&self) -> Self {
        self.filtered(&|_, value| value.as_str() != Some(DEBIAN_CNI_FOLDER))
    }

    /// One `dotted.key = value` for each setting, with logins hidden.
    pub fn lines(&self) -> Vec<String> {
        let line = |(path, value): (Vec<&str>, &Value)| {
            let is_secret = path.iter().any(|key| matches!(*key, "auth" | "auths" | "header"));
            let quote = |key: &&str| match key.contains(['.', ':']) {
                true => format!("\"{key}\""),
                false => (*key).to_owned(),
            };
            let keys: Vec<String> = path.iter().map(quote).collect();
            let shown = if is_secret { "[hidden]".to_owned() } else { value.to_string() };
            format!("{} = {shown}", keys.join("."))
        };
        leaves(&self.0, &[]).into_iter().map(line).collect()
    }

    fn get(&self, path: &[&str]) -> Option<&Value> {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(self.0.get(*first)?, |value, key| value.get(key))
    }

    fn filtered(&self, keep: &dyn Fn(&[&str], &Value) -> bool) -> Self {
        let mut kept = Table::new();
        for (path, value) in leaves(&self.0, &[]) {
            let wrap = |value, key: &&str| Value::Table(Table::from_iter([((*key).into(), value)]));
            if keep(&path, value)
                && let Value::Table(branch) = path.iter().rev().fold(value.clone(), wrap)
            {
                merge(&mut kept, &branch);
            }
        }
        Self(kept)
    }
}

fn is_derived(path: &[&str]) -> bool {
    path.last().is_some_and(|key| DERIVED.contains(key)) && !is_of_another_runtime(path)
}

fn is_of_another_runtime(path: &[&str]) -> bool {
    path.windows(2).any(|pair| pair[0] == "runtimes" && pair[1] != "runc")
}

fn is_usual(path: &[&str], value: &Value) -> bool {
    let is_it = |value: &Value| {
        let text = value.as_str().map(|text| text.trim_end_matches('/'));
        text == Some("") || path.last().copied().zip(text).is_some_and(|it| USUAL.contains(&it))
    };
    !is_of_another_runtime(path)
        && value.as_array().map_or_else(|| is_it(value), |items| items.iter().all(is_it))
}

fn leaves<'a>(table: &'a Table, above: &[&'a str]) -> Vec<(Vec<&'a str>, &'a Value)> {
    let below = |(key, value): (&'a String, &'a Value)| {
        let path = [above, &[key.as_str()]].concat();
        match value {
            Value::Table(table) => leaves(table, &path),
            _ => vec![(path, value)],
        }
    };
    table.iter().flat_map(below).collect()
}

fn merge(base: &mut Table, over: &Table) {
    for (key, value) in over {
        match (base.get_mut(key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => merge(base, over),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CRI: &str = r#"plugins."io.containerd.grpc.v1.cri""#;

    fn settings(text: &str) -> Settings {
        text.replace("CRI", CRI).parse().unwrap()
    }

    #[test]
    fn what_was_added_merges_back_in() {
        let ours = settings("version = 2\n[CRI.containerd.runtimes.runc]\nruntime_type = 'a'");
        let added = settings("[CRI.containerd.runtimes.gpu]\nruntime_type = 'a'");
        let edited = ours.clone().merged(&added);
        assert_eq!(edited.beyond(&ours), added);
        assert!(ours.beyond(&edited).is_empty());
    }

    #[test]
    fn only_choices_count_as_chosen() {
        let found = settings(
            "version = 2\nroot = '/data'\nstate = '/run/containerd'\n\
             [CRI]\nsandbox_image = 'pause'\n[CRI.cni]\nbin_dir = '/usr/lib/cni'\nconf_dir = '/etc/cni/net.d/'\n\
             [CRI.registry]\nconfig_path = '/etc/docker/certs.d'\n\
             [CRI.containerd.runtimes.runc.options]\nSystemdCgroup = true\nBinaryName = '/bin/crun'\nRoot = ''\n\
             [CRI.containerd.runtimes.gpu]\nruntime_type = 'io.containerd.runc.v2'",
        );
        let lines = found.chosen(&settings("state = '/run/containerd'")).lines();
        let keys: Vec<_> = lines.iter().map(|line| line.split(" =").next().unwrap()).collect();
        let keys: Vec<_> = keys.iter().map(|key| key.rsplit('.').next().unwrap()).collect();
        assert_eq!(keys, ["root", "bin_dir", "config_path", "BinaryName", "runtime_type"]);
    }

    #[test]
    fn no_login_is_shown() {
        let login = settings("[CRI.registry.configs.'r:5000'.auth]\npassword = 'hunter22'");
        assert!(!login.lines().concat().contains("hunter22"));
        let error = "a = 1\npassword = hunter22".parse::<Settings>().unwrap_err();
        assert!(error.contains("line 2") && !error.contains("hunter22"), "{error}");
    }
}
