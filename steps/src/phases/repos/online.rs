//! The repositories of an online install.

use kubewright_bundle::build::kubernetes_repository;
use kubewright_model::{AptKey, AptRepository, Cluster};
use kubewright_node::files::{File, sha256};

use super::upload::keyring_path;
use crate::framework::{jump_host, outcome::Outcome};

#[derive(Default)]
pub(super) struct Online {
    pub(super) lines: String,
    pub(super) keyrings: Vec<File>,
    /// Keys that the node fetches: the URL, and where it goes.
    pub(super) downloads: Vec<(String, String)>,
}

pub(super) fn repositories(cluster: &Cluster) -> Outcome<Online> {
    let mut online = Online::default();
    for repository in
        [&kubernetes_repository(cluster)].into_iter().chain(&cluster.repositories.extra)
    {
        let AptRepository { url, suite, components, .. } = repository;
        let options = match repository.key_source() {
            Some(key) => format!("[signed-by={}] ", online.add_key(key)?),
            None => String::new(),
        };
        online.lines += format!("deb {options}{url} {suite} {}", components.join(" ")).trim_end();
        online.lines.push('\n');
    }
    Ok(online)
}

impl Online {
    fn add_key(&mut self, key: AptKey) -> Outcome<String> {
        match key {
            AptKey::File(source) => {
                let content = jump_host::read(&source)?;
                let armored = content.trim_ascii_start().starts_with(b"-----");
                let path = keyring_path(&sha256(&content), armored);
                self.keyrings.push(File::new(&path, content));
                Ok(path)
            }
            AptKey::Url(url) => {
                let path = keyring_path(&sha256(url.as_bytes()), !url.ends_with(".gpg"));
                self.downloads.push((url, path.clone()));
                Ok(path)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::framework::run_context::fixture;

    #[test]
    fn the_default_is_the_signed_upstream_repository_of_the_minor() {
        let online = repositories(&fixture::fresh().0).unwrap();
        let [(url, path)] = &online.downloads[..] else { panic!("one key") };
        assert_eq!(url, "https://pkgs.k8s.io/core:/stable:/v1.33/deb/Release.key");
        assert_eq!(
            online.lines,
            format!("deb [signed-by={path}] https://pkgs.k8s.io/core:/stable:/v1.33/deb/ /\n")
        );
    }
}
