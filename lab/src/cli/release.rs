//! `cargo lab release`: the static binary, in a tarball and a .deb.

pub mod licences;
pub mod verify;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::cargo;

/// A static program cannot look up glibc's `getrandom`, and would then need /dev/urandom.
const FLAGS: &str = r#"-C target-feature=+crt-static --cfg getrandom_backend="linux_getrandom""#;
const VERSION: &str = env!("CARGO_PKG_VERSION");
const CHECKSUMS: &str = "SHA256SUMS";

/// Files that the binary prints: its arguments, and their place under `share/`.
const PRINTED: [(&[&str], &str); 4] = [
    (&["completions", "bash"], "bash-completion/completions/kubewright"),
    (&["completions", "fish"], "fish/vendor_completions.d/kubewright.fish"),
    (&["completions", "zsh"], "zsh/vendor-completions/_kubewright"),
    (&["schema"], "kubewright/cluster.schema.json"),
];

pub struct Release {
    folder: PathBuf,
    /// The folder in the tarball, which is laid out like `/usr/local`.
    name: String,
    tarball: String,
    deb: String,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        [&self.tarball, &self.deb, CHECKSUMS]
            .iter()
            .try_for_each(|file| writeln!(f, "{}", self.folder.join(file).display()))
    }
}

/// Naming the target keeps the flag away from procedural macros, which cannot be static.
fn static_cargo(args: &[&str]) -> Command {
    let mut cargo = cargo::command(args);
    cargo.args(["--locked", "--target", cargo::TARGET]);
    cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env("RUSTFLAGS", FLAGS);
    cargo
}

/// Builds the release's binary and nothing else.
pub fn static_binary() -> Result<PathBuf> {
    let args = ["build", "--release", "--package", "kubewright", "--bin", "kubewright"];
    cargo::succeed(&mut static_cargo(&args))?;
    Ok(cargo::target_folder()?.join(cargo::TARGET).join("release/kubewright"))
}

pub fn make() -> Result<Release> {
    let binary = static_binary()?;
    let name = format!("kubewright-{VERSION}-x86_64-linux");
    let release = Release {
        folder: cargo::target_folder()?.join("dist"),
        tarball: format!("{name}.tar.gz"),
        deb: format!("kubewright_{VERSION}_amd64.deb"),
        name,
    };
    let Release { folder, name, tarball, deb } = &release;
    let sh = Shell::new()?;
    sh.change_dir(cargo::workspace());
    // With the commit's time on every file, the same binary gives the same archives.
    let time = cmd!(sh, "git log -1 --format=%ct").read()?;
    sh.set_var("SOURCE_DATE_EPOCH", &time);
    sh.remove_path(folder)?;
    sh.create_dir(folder)?;

    let stage = sh.create_temp_dir()?;
    let (stage, prefix) = (stage.path(), stage.path().join(name));
    lay_out(&sh, &binary, &prefix)?;
    sh.change_dir(folder);
    cmd!(
        sh,
        "tar --create --gzip --file {tarball} --sort=name --owner=0 --group=0 --numeric-owner"
    )
    .args([format!("--mtime=@{time}")])
    .arg("--directory")
    .args([stage, name.as_ref()])
    .quiet()
    .run()?;
    pack_deb(&sh, &prefix, &stage.join("deb"), deb)?;
    sh.write_file(CHECKSUMS, cmd!(sh, "sha256sum {tarball} {deb}").read()? + "\n")?;
    Ok(release)
}

/// The shell is in the workspace.
fn lay_out(sh: &Shell, binary: &Path, prefix: &Path) -> Result<()> {
    cmd!(sh, "install -D {binary} {prefix}/bin/kubewright").quiet().run()?;
    cmd!(sh, "{binary} man {prefix}/share/man/man1").quiet().run()?;
    for (args, place) in PRINTED {
        let text = cmd!(sh, "{binary} {args...}").read()?;
        sh.write_file(prefix.join("share").join(place), text + "\n")?;
    }
    let manual = prefix.join("share/doc/kubewright");
    sh.write_file(manual.join("THIRD-PARTY-NOTICES"), licences::notices()?)?;
    cmd!(sh, "cp --recursive LICENSE README.md ARCHITECTURE.md docs screenshots {manual}")
        .quiet()
        .run()?;
    sh.remove_path(manual.join("screenshots/build.gif"))?;
    Ok(cmd!(sh, "chmod --recursive u=rwX,go=rX {prefix}").quiet().run()?)
}

/// Uses up `prefix`.
fn pack_deb(sh: &Shell, prefix: &Path, root: &Path, deb: &str) -> Result<()> {
    let usr = root.join("usr");
    sh.create_dir(root)?;
    std::fs::rename(prefix, &usr)?;
    let manual = usr.join("share/doc/kubewright");
    sh.copy_file(manual.join("LICENSE"), manual.join("copyright"))?;
    cmd!(sh, "gzip --best --no-name --recursive {usr}/share/man").quiet().run()?;
    let size = cmd!(sh, "du --summarize --apparent-size --block-size=1K {usr}").read()?;
    let size = size.split_whitespace().next().unwrap_or_default();
    let control = format!(
        "Package: kubewright\n\
         Version: {VERSION}\n\
         Architecture: amd64\n\
         Maintainer: The kubewright project\n\
         Installed-Size: {size}\n\
         Recommends: openssh-client\n\
         Section: admin\n\
         Priority: optional\n\
         Description: build and repair kubeadm clusters over SSH\n \
         Turns fresh, often air-gapped Linux machines into a highly available\n \
         Kubernetes cluster. It is installed on the jump host, not on the nodes.\n"
    );
    sh.write_file(root.join("DEBIAN/control"), control)?;
    cmd!(sh, "chmod --recursive u=rwX,go=rX {root}").quiet().run()?;
    // Ubuntu's default, zstd, is more than an older Debian can unpack.
    Ok(cmd!(sh, "dpkg-deb --root-owner-group -Zxz --build {root} {deb}")
        .quiet()
        .ignore_stdout()
        .run()?)
}
