//! The names that containerd gives to imported images.

use std::collections::BTreeMap;

use oci_client::Reference;

/// A name as a pod or `docker save` writes it, completed by Docker's rules. `None` if it is no name.
pub fn full_name(tag: &str) -> Option<String> {
    let name: Reference = tag.parse().ok()?;
    let (host, path) = (name.registry(), name.repository());
    Some(match name.digest() {
        Some(digest) => format!("{host}/{path}@{digest}"),
        None => format!("{host}/{path}:{}", name.tag()?),
    })
}

/// The registry, the repository, and the tag or digest of a full name.
pub fn split_name(name: &str) -> (&str, &str, &str) {
    let (host, rest) = name.split_once('/').unwrap_or(("", name));
    let (path, version) = rest.split_once('@').or(rest.split_once(':')).unwrap_or((rest, ""));
    (host, path, version)
}

/// OCI names are taken as written. A bare tag names nothing: ctr prefixes it with today's date.
pub fn of_annotations(annotations: &BTreeMap<String, String>) -> Option<String> {
    let get = |key| annotations.get(key).filter(|name| is_text(name));
    let full = get("org.opencontainers.image.ref.name").filter(|n| n.contains(['/', ':', '@']));
    get("io.containerd.image.name").or(full).cloned()
}

fn is_text(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic())
}

#[cfg(test)]
mod tests {
    use super::full_name;

    #[test]
    fn docker_tags_are_completed() {
        for (tag, name) in [
            ("busybox", "docker.io/library/busybox:latest"),
            ("busybox:1.36", "docker.io/library/busybox:1.36"),
            ("calico/node:v3", "docker.io/calico/node:v3"),
            ("docker.io/busybox:1", "docker.io/library/busybox:1"),
            ("index.docker.io/busybox:1", "docker.io/library/busybox:1"),
            ("localhost/app", "localhost/app:latest"),
            ("registry:5000/app", "registry:5000/app:latest"),
            ("registry.k8s.io/pause:3.10", "registry.k8s.io/pause:3.10"),
        ] {
            assert_eq!(full_name(tag).as_deref(), Some(name));
        }
        let digest = format!("@sha256:{}", "ab".repeat(32));
        let pinned = full_name(&format!("busybox:1{digest}"));
        assert_eq!(pinned, Some(format!("docker.io/library/busybox{digest}")));
        for tag in ["", "a@sha256:ab", "Busybox", "a b:1", "app:", "example.com/", "app:\u{1b}[2J"]
        {
            assert_eq!(full_name(tag), None, "{tag:?}");
        }
    }
}
