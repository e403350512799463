//! The images that kubeadm names, made from real programs, as an unpacked `docker save` archive.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cache::{part, sha256};
use super::debian::{etcd, image_base, program};
use super::kubernetes::kubernetes_programs;
use crate::files;

/// For tests' own pods. Its entry point is `/bin/busybox`.
pub const BUSYBOX_IMAGE: &str = "lab.invalid/busybox:1";

/// conda-forge's CoreDNS is older than the cache plugin's `disable`, which kubeadm writes.
const START_COREDNS: &str = "/bin/busybox sed '/^ *disable /d' /etc/coredns/Corefile >/dev/shm/Corefile \
                             && exec /coredns -conf /dev/shm/Corefile";

/// `kubeadm upgrade` runs pause with `-v` as a health check, and catatonit has no such option.
const START_PAUSE: &str = r#"[ "$0" = -v ] || exec /pause -P"#;

/// An entry of `manifest.json`; it names files beside it.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Image {
    pub config: String,
    pub repo_tags: [String; 1],
    pub layers: Vec<String>,
}

/// `("coredns", "v1.12.0")` of `registry.k8s.io/coredns/coredns:v1.12.0`.
pub fn short_name(reference: &str) -> (&str, &str) {
    let last = reference.rsplit('/').next().unwrap_or(reference);
    last.split_once(':').unwrap_or((last, "latest"))
}

pub fn images(version: &str) -> Result<PathBuf> {
    let (base, etcd, busybox, pause) =
        (image_base()?, etcd()?, program("bin/busybox")?, program("usr/bin/catatonit")?);
    let programs = kubernetes_programs(version)?;
    part(
        &format!("images-{version}"),
        &[&include_str!("images.rs"), &base, &etcd, &busybox, &programs],
        |out, scratch| {
            let layer_of = |contents: &[(&Path, &str)]| {
                let tree = scratch.join("layer");
                files::remove(&tree)?;
                contents
                    .iter()
                    .try_for_each(|(file, inside)| files::link(file, &tree.join(inside)))?;
                layer(&tree, out)
            };
            let (base, busybox) = (layer(&base, out)?, layer_of(&[(&busybox, "bin/busybox")])?);
            let names =
                run!("{programs}/kubeadm config images list --kubernetes-version {version}")?;
            let mut manifest = Vec::new();
            for reference in names.lines().chain([BUSYBOX_IMAGE]) {
                let (layers, entry_point) = match short_name(reference).0 {
                    "busybox" => (vec![busybox.clone()], vec!["/bin/busybox"]),
                    "pause" => (
                        vec![busybox.clone(), layer_of(&[(&pause, "pause")])?],
                        vec!["/bin/busybox", "sh", "-c", START_PAUSE],
                    ),
                    "coredns" => {
                        let coredns = layer_of(&[(&programs.join("coredns"), "coredns")])?;
                        (
                            vec![busybox.clone(), coredns],
                            vec!["/bin/busybox", "sh", "-c", START_COREDNS],
                        )
                    }
                    "etcd" => {
                        let etcd = layer_of(&[
                            (&etcd.join("etcd"), "usr/local/bin/etcd"),
                            (&etcd.join("etcdctl"), "usr/local/bin/etcdctl"),
                            (&etcd.join("etcdutl"), "usr/local/bin/etcdutl"),
                        ])?;
                        (vec![base.clone(), etcd], vec![])
                    }
                    name => (
                        vec![
                            base.clone(),
                            layer_of(&[(&programs.join(name), &format!("usr/local/bin/{name}"))])?,
                        ],
                        vec![],
                    ),
                };
                manifest.push(image(reference, &layers, &entry_point, out)?);
            }
            files::write(&out.join("manifest.json"), serde_json::to_string(&manifest)?)
        },
    )
}

/// Packs `tree` into `out` as `DIGEST.tar`, gzipped, and gives the digest of the plain tar.
fn layer(tree: &Path, out: &Path) -> Result<String> {
    let plain = out.join("layer");
    run!("tar --create --sort=name --numeric-owner --file {plain} --directory {tree} .")?;
    let digest = sha256(files::read(&plain)?);
    run!("gzip -1 --no-name {plain}")?;
    run!("mv {plain}.gz {out}/{digest}.tar")?;
    Ok(digest)
}

fn image(reference: &str, layers: &[String], entry_point: &[&str], out: &Path) -> Result<Image> {
    let digests: Vec<_> = layers.iter().map(|digest| format!("sha256:{digest}")).collect();
    let settings = json!({
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"], "Entrypoint": entry_point},
        "rootfs": {"type": "layers", "diff_ids": digests},
    })
    .to_string();
    let config = format!("{}.json", sha256(&settings));
    files::write(&out.join(&config), settings)?;
    Ok(Image {
        config,
        repo_tags: [reference.into()],
        layers: layers.iter().map(|digest| format!("{digest}.tar")).collect(),
    })
}
