//! Debian's packages for the nodes, in the groups that admins make by hand.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cache::part;
use super::root::BOOTSTRAP_SOURCES;
use super::{SUITE, node_root};
use crate::{Run, files, host};

/// The group that the Kubernetes packages join.
pub const KUBERNETES_GROUP: &str = "k8s-repo";

const GROUPS: [(&str, &str); 4] = [
    ("os-tools-repo-ipvs", "chrony conntrack ipset ipvsadm jq net-tools psmisc rsync unzip wget"),
    ("containerd-repo", "containerd runc"),
    ("nginx-keepalived-repo", "haproxy keepalived"),
    (
        KUBERNETES_GROUP,
        "apt-transport-https conntrack containernetworking-plugins ebtables ethtool iptables socat",
    ),
];

/// A folder per group, each with all that a bare node lacks for it.
pub fn debian_packages() -> Result<PathBuf> {
    let root = node_root()?;
    part("packages", &[&include_str!("packages.rs"), &root], |out, scratch| {
        let config = apt_config(&root, scratch)?;
        GROUPS
            .iter()
            .try_for_each(|(group, packages)| download(&config, packages, &out.join(group)))
    })
}

/// The same packages with all that they need where nothing is installed, as a real mirror has it.
pub fn debian_closure() -> Result<PathBuf> {
    let root = node_root()?;
    part("closure", &[&include_str!("packages.rs"), &root], |out, scratch| {
        let config = apt_config(&root, scratch)?;
        let status = scratch.join("var/lib/dpkg/status");
        // It is a hard link to the node's.
        files::remove(&status)?;
        files::write(&status, "")?;
        let packages = GROUPS.map(|(_, packages)| packages).join(" ");
        download(&config, &format!("{packages} openssl"), out)
    })
}

fn download(config: &Path, packages: &str, folder: &Path) -> Result<()> {
    let packages = packages.split(' ');
    files::create_dir(&folder.join("partial"))?;
    command!(
        "apt-get install --yes --download-only -o Dir::Cache::archives={folder} {packages...}"
    )
    .env("APT_CONFIG", config)
    .checked()?;
    ["partial", "lock"].iter().try_for_each(|name| files::remove(&folder.join(name)))
}

/// An apt that sees the node's packages and release, whatever this machine runs.
fn apt_config(root: &Path, scratch: &Path) -> Result<PathBuf> {
    let sources = match host::debian_mirror()? {
        Some(mirror) => format!("deb {mirror} {SUITE} main\n").into_bytes(),
        None => files::read(&root.with_file_name(BOOTSTRAP_SOURCES))?,
    };
    files::write(&scratch.join("etc/apt/sources.list"), sources)?;
    files::link(host::DEBIAN_KEYRING.as_ref(), &scratch.join("etc/apt/trusted.gpg.d/debian.gpg"))?;
    files::link(&root.join("var/lib/dpkg/status"), &scratch.join("var/lib/dpkg/status"))?;
    for folder in
        ["etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists", "var/cache/apt"]
    {
        files::create_dir(&scratch.join(folder))?;
    }
    let settings = format!(
        "Dir \"{0}\";\nDir::State::status \"{0}/var/lib/dpkg/status\";\nAPT::Install-Recommends \"false\";\n\
         APT::Sandbox::User \"root\";\nAcquire::Languages \"none\";\nAcquire::Retries \"3\";\n",
        scratch.display()
    );
    let config = scratch.join("apt.conf");
    files::write(&config, settings)?;
    command!("apt-get update --error-on=any").env("APT_CONFIG", &config).checked()?;
    Ok(config)
}

/// The `Packages` index of the packages under `folder`, with paths relative to `base`.
pub fn index(base: &Path, folder: &str) -> Result<String> {
    command!("dpkg-scanpackages --multiversion {folder}").current_dir(base).checked()
}
