//! A web root with two signed apt repositories: one laid out like Debian's, one flat like Kubernetes'.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::SUITE;
use super::cache::{part, sha256};
use super::kubernetes::kubernetes_packages;
use super::packages::{debian_closure, index};
use crate::files;
use crate::options::minor_of;

/// The key of the Debian repository, under the web root.
pub const MIRROR_KEY: &str = "debian/archive-key.asc";

pub fn kubernetes_path(version: &str) -> String {
    format!("core:/stable:/v{}/deb", minor_of(version))
}

pub fn mirror(version: &str) -> Result<PathBuf> {
    let (debian, kubernetes) = (debian_closure()?, kubernetes_packages(version)?);
    part(
        &format!("mirror-{version}"),
        &[&include_str!("mirror.rs"), &debian, &kubernetes],
        |out, scratch| {
            let archive = out.join("debian");
            for (name, file) in files::list(&debian) {
                // apt writes an epoch's colon as %3a, which a web server would decode.
                files::link(&file, &archive.join("pool/main").join(name.replace("%3a", "-")))?;
            }
            let suite = archive.join("dists").join(SUITE);
            let fields = format!(
                "Suite: {SUITE}\nCodename: {SUITE}\nComponents: main\nArchitectures: amd64\n"
            );
            release(&suite, &fields, "main/binary-amd64/Packages", &index(&archive, "pool")?)?;
            sign(&suite, &out.join(MIRROR_KEY), &scratch.join("debian"))?;

            let flat = out.join(kubernetes_path(version));
            files::list(&kubernetes)
                .iter()
                .try_for_each(|(name, file)| files::link(file, &flat.join("amd64").join(name)))?;
            release(&flat, "Architectures: amd64\n", "Packages", &index(&flat, "amd64")?)?;
            sign(&flat, &flat.join("Release.key"), &scratch.join("kubernetes"))
        },
    )
}

fn release(folder: &Path, fields: &str, index_path: &str, index: &str) -> Result<()> {
    files::write(&folder.join(index_path), index)?;
    let date = run!("date --utc --rfc-email")?;
    let listing = format!("SHA256:\n {} {} {index_path}\n", sha256(index), index.len());
    files::write(
        &folder.join("Release"),
        format!("Origin: kubewright lab\nDate: {date}{fields}{listing}"),
    )
}

/// Each repository gets a key of its own, so that trusting one does not open the other.
fn sign(folder: &Path, public_key: &Path, home: &Path) -> Result<()> {
    run!("install -d -m 700 {home}")?;
    let gpg = |args: &[&str]| run!("env --chdir {folder} gpg --batch --homedir {home} {args...}");
    let signed = gpg(&[
        "--passphrase",
        "",
        "--quick-generate-key",
        "kubewright lab",
        "rsa2048",
        "sign",
        "never",
    ])
    .and_then(|_| gpg(&["--output", "InRelease", "--clearsign", "Release"]))
    .and_then(|_| gpg(&["--output", "Release.gpg", "--armor", "--detach-sign", "Release"]))
    .and_then(|_| gpg(&["--armor", "--export"]));
    run!("gpgconf --homedir {home} --kill gpg-agent")?;
    files::write(public_key, signed?)
}
