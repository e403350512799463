//! Folders of unpacked Debian packages. Nothing here is installed on the machine.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cache::part;
use crate::{Run, files, host};

/// The nodes' Debian release.
pub const SUITE: &str = "bookworm";

pub const RECIPE: &str = include_str!("debian.rs");

pub fn bootstrap(folder: &Path, variant: &str, suite: &str, packages: &[&str]) -> Result<()> {
    let (packages, mirror, keyring) =
        (packages.join(","), host::debian_mirror()?, host::DEBIAN_KEYRING);
    // In a mount namespace, so that a crash leaves nothing mounted. With no mirror, mmdebstrap has its own.
    let mut mmdebstrap = command!(
        "unshare --mount mmdebstrap --variant={variant} --include={packages} --keyring={keyring}"
    );
    mmdebstrap
        .args(["--aptopt=Acquire::Retries \"3\"", suite])
        .arg(folder)
        .args(mirror)
        .checked()?;
    let unneeded =
        ["usr/share/doc", "usr/share/info", "usr/share/locale", "etc/apt/apt.conf.d/99mmdebstrap"];
    unneeded.iter().try_for_each(|path| files::remove(&folder.join(path)))
}

/// A program for the images or the jump host, by its path in Debian.
pub fn program(path: &str) -> Result<PathBuf> {
    let packages = ["busybox-static", "catatonit", "docker-registry"];
    Ok(part("programs", &[&RECIPE], |out, _| bootstrap(out, "extract", SUITE, &packages))?
        .join(path))
}

/// The nodes' release has etcd 3.4, too old for kubeadm.
pub fn etcd() -> Result<PathBuf> {
    part("etcd", &[&RECIPE], |out, scratch| {
        bootstrap(scratch, "extract", "trixie", &["etcd-server", "etcd-client"])?;
        ["etcd", "etcdctl", "etcdutl"]
            .iter()
            .try_for_each(|name| files::link(&scratch.join("usr/bin").join(name), &out.join(name)))
    })
}

/// The images' bottom layer: a C library for all, and what kube-proxy runs.
pub fn image_base() -> Result<PathBuf> {
    part("image-base", &[&RECIPE], |out, _| {
        bootstrap(out, "extract", SUITE, &["conntrack", "dash", "iptables", "libc6"])?;
        ["usr/share/man", "var/cache"]
            .iter()
            .try_for_each(|path| files::remove(&out.join(path)))?;
        // The package's install script, which is not run, would make these.
        for tool in ["iptables", "ip6tables"] {
            for suffix in ["", "-save", "-restore"] {
                files::symlink("xtables-nft-multi", &out.join(format!("usr/sbin/{tool}{suffix}")))?;
            }
        }
        Ok(())
    })
}
