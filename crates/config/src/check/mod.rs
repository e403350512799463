//! From a draft to a cluster. Every value is held to a strict form here, because it will be
//! written into the configuration of haproxy, keepalived, chrony, apt and ssh.

mod kubernetes;
mod network;
mod nodes;
mod salt;
mod sources;
pub(crate) mod syntax;

use std::path::{Path, PathBuf};

use kubewright_model::{Cluster, Node, Trust, containerd::Settings};
pub(crate) use nodes::too_many_nodes;

use crate::{
    ContainerdDraft, Draft, Problem,
    problem::{key_path, quoted},
};

impl Draft {
    /// Every error and warning. Touches no file.
    pub fn check(&self, base: &Path) -> Vec<Problem> {
        let mut checker = Checker::new(base);
        checker.cluster(self);
        checker.problems
    }

    /// As [`Draft::check`], and whether the files that the draft names exist.
    pub fn check_files(&self, base: &Path) -> Vec<Problem> {
        let mut checker = Checker::new(base).with_files();
        checker.cluster(self);
        checker.problems
    }

    /// Paths are taken from `base`, the folder of the cluster file. Fails with the errors alone.
    pub fn to_cluster(&self, base: &Path) -> Result<Cluster, Vec<Problem>> {
        let mut checker = Checker::new(base);
        let cluster = checker.cluster(self);
        checker.problems.retain(Problem::is_error);
        if checker.problems.is_empty() { Ok(cluster) } else { Err(checker.problems) }
    }

    /// The nodes without errors, whatever else is unfinished. None while the `ssh` section has one.
    pub fn nodes_to_probe(&self, base: &Path) -> Vec<Node> {
        let mut checker = Checker::new(base);
        let shared = checker.ssh("ssh", &self.ssh);
        if checker.has_error_since(0) {
            return Vec::new();
        }
        checker
            .nodes(&self.nodes, &shared)
            .into_iter()
            .filter(|row| row.sound)
            .map(|row| row.node)
            .collect()
    }
}

/// Collects problems. Where a value is bad, a default stands in so that the rest is still checked.
pub(crate) struct Checker {
    base: PathBuf,
    look_at_files: bool,
    pub problems: Vec<Problem>,
}

impl Checker {
    pub fn new(base: &Path) -> Self {
        let base =
            std::path::absolute(Path::new(".").join(base)).unwrap_or_else(|_| base.to_owned());
        Self { base, look_at_files: false, problems: Vec::new() }
    }

    pub fn with_files(self) -> Self {
        Self { look_at_files: true, ..self }
    }

    /// Means something only if no error was found.
    pub fn cluster(&mut self, draft: &Draft) -> Cluster {
        self.problems.extend(draft.unread.iter().cloned());
        let name = self.required("name", &draft.name, "a name such as lab", syntax::cluster_name);
        let (kubernetes, version) = self.kubernetes(&draft.kubernetes);
        let shared = self.ssh("ssh", &draft.ssh);
        let nodes: Vec<Node> =
            self.nodes(&draft.nodes, &shared).into_iter().map(|row| row.node).collect();
        self.control_planes(draft);
        let vip = self.vip(&draft.vip, kubernetes.api_port, &nodes);
        let salt = self.salt(&draft.salt, &shared, &nodes);
        let crate::TrustDraft {
            node_to_node,
            root_login,
            disable_password_login,
            write_ssh_config,
        } = draft.trust;
        Cluster {
            name: name.unwrap_or_default(),
            kubernetes,
            endpoint: self.optional("endpoint", &draft.endpoint, network::endpoint),
            network: self.network(&draft.network, version, &nodes, vip.as_ref()),
            nodes,
            vip,
            trust: Trust { node_to_node, root_login, disable_password_login, write_ssh_config },
            bundles: self.bundles(&draft.bundle),
            repositories: self.repositories(&draft.repositories),
            packages: self.list("packages", &draft.packages, syntax::package),
            registries: self.registries(&draft.registries),
            proxy: self.proxy(&draft.proxy),
            ntp: self.list("ntp", &draft.ntp, syntax::host),
            containerd: self.containerd("containerd", &draft.containerd),
            backup_recipients: self.recipients(&draft.backups.recipients),
            ignore: self.list("ignore", &draft.ignore, syntax::finding_id),
            salt,
            adopt: false,
            overwrite_edits: false,
        }
    }

    fn containerd(&mut self, path: &str, draft: &ContainerdDraft) -> Settings {
        draft.config.parse().unwrap_or_else(|why| {
            self.error(&key_path(path, "config"), format!("not TOML: {why}"));
            Settings::default()
        })
    }

    /// The text is never quoted, since a private key is easily pasted here by mistake.
    #[expect(
        deprecated,
        reason = "the admin chooses the kind of key, and these are what most have"
    )]
    fn recipients(&mut self, keys: &[String]) -> Vec<String> {
        let keys: Vec<String> = keys.iter().map(|key| key.trim().to_owned()).collect();
        for (index, key) in keys.iter().enumerate() {
            if key.parse::<age::pq::Recipient>().is_err()
                && key.parse::<age::x25519::Recipient>().is_err()
                && key.parse::<age::ssh::Recipient>().is_err()
            {
                let wanted =
                    "not a public key such as age1..., ssh-ed25519 AAAA... or ssh-rsa AAAA...";
                self.error(&format!("backups.recipients[{index}]"), wanted);
            }
        }
        let post_quantum = keys.iter().filter(|key| key.starts_with("age1pq1")).count();
        if (1..keys.len()).contains(&post_quantum) {
            self.error(
                "backups.recipients",
                "age does not mix post-quantum keys (age1pq1...) with others",
            );
        }
        keys
    }

    fn error(&mut self, path: &str, message: impl AsRef<str>) {
        self.problems.push(Problem::error(path, message));
    }

    fn warn(&mut self, path: &str, message: impl AsRef<str>) {
        self.problems.push(Problem::warning(path, message));
    }

    fn has_error_since(&self, count: usize) -> bool {
        self.problems[count..].iter().any(Problem::is_error)
    }

    fn optional<T>(&mut self, path: &str, text: &str, rule: impl Rule<T>) -> Option<T> {
        if text.is_empty() {
            return None;
        }
        rule(text).map_err(|cause| self.error(path, format!("{} {cause}", quoted(text)))).ok()
    }

    fn required<T>(
        &mut self,
        path: &str,
        text: &str,
        wanted: &str,
        rule: impl Rule<T>,
    ) -> Option<T> {
        if text.is_empty() {
            self.error(path, format!("missing; give {wanted}"));
        }
        self.optional(path, text, rule)
    }

    fn list<T>(&mut self, path: &str, items: &[String], rule: impl Rule<T>) -> Vec<T> {
        let item = |(index, text): (usize, &String)| {
            self.required(&format!("{path}[{index}]"), text, "a value, or remove the item", &rule)
        };
        items.iter().enumerate().filter_map(item).collect()
    }

    fn path(&mut self, path: &str, text: &str) -> Option<PathBuf> {
        let written = self.optional(path, text, syntax::path)?;
        Some(self.base.join(written).components().collect())
    }

    fn existing_path(&mut self, path: &str, text: &str) -> Option<PathBuf> {
        let found = self.path(path, text)?;
        if self.look_at_files
            && let Err(error) = found.metadata()
        {
            self.error(path, format!("cannot find {}: {error}", found.display()));
        }
        Some(found)
    }

    fn existing_file(&mut self, path: &str, text: &str) -> Option<PathBuf> {
        let found = self.existing_path(path, text)?;
        if self.look_at_files && found.is_dir() {
            self.error(path, format!("{} is a folder, not a file", found.display()));
        }
        Some(found)
    }
}

/// Its error continues a sentence that begins with the text.
trait Rule<T>: Fn(&str) -> Result<T, String> {}
impl<T, F: Fn(&str) -> Result<T, String>> Rule<T> for F {}
