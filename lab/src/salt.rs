//! Real Salt from PyPI, packed as upstream packs it: with a Python of its own in /opt/saltstack.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cluster_file::BUNDLE;
use crate::parts::part;
use crate::{Node, Run, files, host, paths};

const VERSION: &str = "3007.16";
/// Its master files its key under its id.
const NEWER_VERSION: &str = "3008.2";
/// On a node.
pub const PREFIX: &str = "/opt/saltstack/salt";
const INIT_SCRIPT: &str = include_str!("../files/salt-init.sh");

/// Each package, with its programs and their functions in `salt.scripts`.
const PACKAGES: [(&str, &[(&str, &str)]); 3] = [
    ("salt-common", &[("salt-call", "salt_call")]),
    ("salt-minion", &[("salt-minion", "salt_minion")]),
    (
        "salt-master",
        &[("salt-master", "salt_master"), ("salt", "salt_main"), ("salt-key", "salt_key")],
    ),
];

/// pip takes its index from this machine's own configuration.
fn python_with_salt(version: &str) -> Result<PathBuf> {
    part(&format!("salt-python-{version}"), &[&version], |out, scratch| {
        let installer = ["micromamba", "mamba", "conda"].into_iter().find_map(host::find);
        let installer = installer.context("Salt's Python needs micromamba, mamba or conda")?;
        let env = scratch.join("env");
        command!("{installer} create --yes --quiet --prefix {env} --override-channels -c conda-forge python=3.11 pip")
            .env("CONDA_PKGS_DIRS", scratch.join("downloads"))
            .env("MAMBA_ROOT_PREFIX", scratch.join("mamba"))
            .checked()?;
        run!("{env}/bin/python3 -I -m pip install --quiet --no-cache-dir salt=={version}")?;
        run!("cp --archive {env}/bin {env}/lib {out}").map(drop)
    })
}

/// The three packages, and beside them `salt-repo.tar.gz`, a flat repository of them.
fn packages() -> Result<PathBuf> {
    let python = python_with_salt(VERSION)?;
    part("salt", &[&include_str!("salt.rs"), &python], |out, scratch| {
        let common = scratch.join(format!("salt-common{PREFIX}"));
        files::create_dir(&common)?;
        run!("cp --archive --link {python}/. {common}")?;
        files::create_dir(&out.join("salt-repo"))?;
        for (name, programs) in PACKAGES {
            lay_out(&scratch.join(name), name, programs)?;
            run!("dpkg-deb -Zzstd -z3 --build {scratch}/{name} {out}/salt-repo")?;
        }
        let index = command!("dpkg-scanpackages .").current_dir(out.join("salt-repo")).checked()?;
        files::write(&out.join("salt-repo/Packages"), index)?;
        run!("gzip {out}/salt-repo/Packages")?;
        run!("tar --create --use-compress-program 'gzip -1' --file {out}/salt-repo.tar.gz --directory {out} salt-repo")
            .map(drop)
    })
}

fn lay_out(root: &Path, name: &str, programs: &[(&str, &str)]) -> Result<()> {
    let executable = |path: &str, text: String| {
        files::write(&root.join(path), text)?;
        files::set_mode(&root.join(path), 0o755)
    };
    for (program, function) in programs {
        let text = format!(
            "#!{PREFIX}/bin/python3\nimport salt.scripts\n\n\
             if __name__ == \"__main__\":\n    salt.scripts.{function}()\n"
        );
        executable(&format!("usr/bin/{program}"), text)?;
    }
    let role = name.trim_start_matches("salt-");
    let depends = if role == "common" { "libc6, libssl3" } else { "salt-common" };
    let control = format!(
        "Package: {name}\nVersion: {VERSION}\nArchitecture: amd64\nDepends: {depends}\n\
         Maintainer: kubewright lab <lab@example.invalid>\nDescription: {name} for the kubewright lab\n"
    );
    files::write(&root.join("DEBIAN/control"), control)?;
    if role == "common" {
        return Ok(());
    }
    files::write(&root.join("etc/salt").join(role), "# Salt's defaults.\n")?;
    files::create_dir(&root.join(format!("etc/salt/{role}.d")))?;
    let unit = format!(
        "[Unit]\nDescription={name}\nAfter=network.target\n\n[Service]\nType=notify\n\
         NotifyAccess=all\nKillMode=mixed\nExecStart=/usr/bin/{name}\n\n\
         [Install]\nWantedBy=multi-user.target\n"
    );
    files::write(&root.join(format!("lib/systemd/system/{name}.service")), unit)?;
    // As upstream's do, it starts the daemon before anyone has configured it.
    let start = format!("#!/bin/sh\nsystemctl daemon-reload\nsystemctl enable --now {name}\n");
    executable("DEBIAN/postinst", start)
}

/// Builds the packages, so that no lab has to wait for them.
pub fn prepare() -> Result<()> {
    packages().map(drop)
}

/// Adds Salt's repository to the jump host's offline folder.
pub fn add_to_bundle() -> Result<()> {
    let name = "salt-repo.tar.gz";
    files::link(&packages()?.join(name), &paths::work().join(BUNDLE).join(name))
}

/// Puts `salt-minion` or `salt-master` on a node by hand. Nothing is started.
pub fn unpack(node: Node, package: &str) -> Result<()> {
    let (folder, root) = (packages()?.join("salt-repo"), node.root());
    for name in ["salt-common", package] {
        let script = r#"dpkg-deb --fsys-tarfile "$1" | tar --extract --keep-directory-symlink --directory "$2""#;
        run!("sh -ec {script} sh {folder}/{name}_{VERSION}_amd64.deb {root}")?;
    }
    node.sh("systemctl daemon-reload").map(drop)
}

/// Puts a master of Salt 3008 on a node by hand. Nothing is started.
pub fn unpack_newer_master(node: Node) -> Result<()> {
    let (python, root) = (python_with_salt(NEWER_VERSION)?, node.root());
    let (name, programs) = PACKAGES[2];
    let scratch = paths::state().join(name);
    lay_out(&scratch, name, programs)?;
    files::create_dir(&scratch.join(&PREFIX[1..]))?;
    run!("cp --archive {python}/. {scratch}{PREFIX}")?;
    let script = r#"tar --create --exclude ./DEBIAN --directory "$1" . | tar --extract --keep-directory-symlink --directory "$2""#;
    run!("sh -ec {script} sh {scratch} {root}")?;
    node.sh("systemctl daemon-reload").map(drop)
}

/// Leaves the daemon to an init script, on a node that no longer shows any sign of systemd or apt.
pub fn use_init_script(node: Node, daemon: &str) -> Result<()> {
    node.write(&format!("/etc/init.d/{daemon}"), INIT_SCRIPT)?;
    node.sh(&format!(
        "chmod 755 /etc/init.d/{daemon}
         mkdir -p /etc/rc3.d && ln -s ../init.d/{daemon} /etc/rc3.d/S97{daemon}
         rm -r /lib/systemd/system/{daemon}.service /run/systemd/system
         rm /usr/bin/systemctl /usr/bin/apt* /usr/bin/dpkg*
         printf 'NAME=CentOS\\nID=centos\\nVERSION_ID=6\\nPRETTY_NAME=\"CentOS 6.7\"\\n' >/etc/os-release"
    ))
    .map(drop)
}
