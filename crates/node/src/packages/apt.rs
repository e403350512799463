//! apt and dpkg.

use std::collections::BTreeMap;

use kubewright_model::WantedPackage;
use percent_encoding::{percent_decode_str, utf8_percent_encode};

use super::manager::{IN_PATHS, PackageCommand, PackageManager, Simulation, Source, Sources};
use crate::{Script, files::File};

const SOURCE_LIST: &str = "/var/lib/kubewright/apt/sources.list";
const FINISH: &str =
    "DEBIAN_FRONTEND=noninteractive dpkg --force-confdef --force-confold --configure -a";
const DISCS: &str = r"/^[[:space:]]*deb[^#]*[[:space:]](cdrom:|file:\/+cdrom)/s/^/# /";

pub(super) struct Apt;

fn apt(verb: &str, sources: Sources) -> Script {
    Script::new(include_str!("apt.sh")).args([verb, sources.word()])
}

fn installing(script: Script, wanted: &[WantedPackage]) -> Script {
    script.args(wanted.iter().map(|it| it.spelt_with('='))).named("apt-get install")
}

fn source_line(source: &Source) -> String {
    match source {
        Source::Remote { repository, keyring } => {
            let options: String = keyring.iter().map(|it| format!("[signed-by={it}] ")).collect();
            let words =
                [&repository.url, &repository.suite].into_iter().chain(&repository.components);
            format!("deb {options}{}\n", Vec::from_iter(words.cloned()).join(" "))
        }
        Source::Local { base, index, keyrings, .. } => {
            let trust = match keyrings.is_empty() {
                true => "trusted=yes".to_owned(),
                false => format!("signed-by={} check-valid-until=no", keyrings.join(",")),
            };
            let index = if index.is_empty() { "." } else { index };
            let [base, index] = [base, index].map(|path| utf8_percent_encode(path, IN_PATHS));
            format!("deb [{trust}] file:{base} {index}/\n")
        }
    }
}

impl PackageManager for Apt {
    fn script(&self, command: PackageCommand<'_>) -> Script {
        use PackageCommand::*;
        let ours = |verb| apt(verb, Sources::Ours);
        match command {
            ListInstalled => ours("list").named("dpkg-query"),
            IsHeld(names) => ours("held").args(names),
            Hold(names) => ours("hold").args(names).named("dpkg --set-selections"),
            Unhold(names) => ours("unhold").args(names).named("dpkg --set-selections"),
            FetchKey { url, path } => {
                ours("download").args([url, path]).named(format!("downloading {url}"))
            }
            IsIndexed(sources) => apt("indexed", sources),
            Update(sources) => apt("update", sources).named("apt-get update"),
            Simulate(sources, wanted) => installing(apt("simulate", sources), wanted),
            SimulateFrom(index, wanted) => installing(ours("try").arg(index), wanted),
            ListDownloads(sources, wanted) => installing(apt("uris", sources), wanted),
            Install(sources, wanted) => installing(apt("install", sources), wanted),
            ListVersions(sources, names) => apt("versions", sources).args(names),
            SimulateReplace(sources, wanted) => {
                installing(apt("simulate-replace", sources), wanted)
            }
            Replace(sources, wanted) => installing(apt("replace", sources), wanted),
            SimulateUpgrade => apt("simulate-upgrade", Sources::TheNodes).named("apt-get upgrade"),
            DownloadUpgrade => apt("download-upgrade", Sources::TheNodes).named("apt-get upgrade"),
            Upgrade => apt("upgrade", Sources::TheNodes).named("apt-get upgrade"),
            ListOwnSources => ours("own-sources"),
            ListPlaybookSources => ours("playbook-sources"),
            FinishInterrupted => Script::new(FINISH).named("dpkg --configure -a"),
            DisableDiscs(path) => {
                Script::command(["sed", "-i", "--follow-symlinks", "-E", DISCS, path])
                    .named(format!("in {path}, comment out the cdrom lines"))
            }
        }
    }

    fn installed(&self, output: &str) -> BTreeMap<String, String> {
        let package = |line: &str| match Vec::from_iter(line.split(' '))[..] {
            [_, "installed", name, version] => Some((name.to_owned(), version.to_owned())),
            _ => None,
        };
        output.lines().filter_map(package).collect()
    }

    fn simulation(&self, output: &str) -> Simulation {
        let named = |verb: &str| {
            let name = |line: &str| Some(line.strip_prefix(verb)?.split(' ').next()?.to_owned());
            output.lines().filter_map(name).collect()
        };
        let libc =
            output.lines().find_map(|line| line.strip_prefix("Inst libc6 [")?.split_once("] ("));
        Simulation::Possible {
            installs: named("Inst "),
            removes: named("Remv "),
            changes_release: libc
                .is_some_and(|(old, new)| old.split('-').next() != new.split('-').next()),
        }
    }

    fn local_files(&self, output: &str) -> Vec<String> {
        let paths =
            output.lines().filter_map(|line| line.strip_prefix("'file:")?.rsplit_once("' "));
        paths.map(|(path, _)| percent_decode_str(path).decode_utf8_lossy().into_owned()).collect()
    }

    fn source_list(&self, sources: &[Source]) -> File {
        File::new(SOURCE_LIST, sources.iter().map(source_line).collect::<String>())
    }

    /// apt tells an armoured key from a binary one by its extension.
    fn keyring_path(&self, sha256: &str, armored: bool) -> String {
        format!("/etc/apt/keyrings/kubewright-{sha256:.12}.{}", if armored { "asc" } else { "gpg" })
    }

    fn bundle_folder(&self) -> &'static str {
        "/var/lib/kubewright/bundle/apt"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_takes_the_form_that_its_extension_promises() {
        let folder = tempfile::tempdir().unwrap();
        let converted = |name: &str, content: &[u8]| {
            let (source, path) = (folder.path().join("key"), folder.path().join(name));
            std::fs::write(&source, content).unwrap();
            let url = format!("copy:{}", source.display());
            let fetch = PackageCommand::FetchKey { url: &url, path: path.to_str().unwrap() };
            crate::script::run_in_local_shell(&Apt.script(fetch).render());
            std::fs::read(path).unwrap()
        };
        let binary = [0x99, 0, 1, 2, 3];
        let armoured = converted("a.asc", &binary);
        assert!(armoured.starts_with(b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmQABAgM=\n"));
        assert_eq!(converted("b.asc", &armoured), armoured);
        let published =
            "-----BEGIN PGP X-----\r\nVersion: 1\r\n\r\nmQABAgM=\r\n=AbCd\r\n-----END PGP X-----";
        assert_eq!(converted("c.gpg", published.as_bytes()), binary);
    }

    #[test]
    fn a_security_update_of_libc_is_not_a_change_of_release() {
        let update = "Remv a [1]\nInst libc6 [2.36-9] (2.36-9+deb12u4 localhost [amd64])\n";
        assert_eq!(
            Apt.simulation(update),
            Simulation::Possible {
                installs: vec!["libc6".into()],
                removes: vec!["a".into()],
                changes_release: false
            }
        );
        let release = "Inst libc6 [2.36-9] (2.41-12 localhost [amd64])\n";
        assert_eq!(
            Apt.simulation(release),
            Simulation::Possible {
                installs: vec!["libc6".into()],
                removes: vec![],
                changes_release: true
            }
        );
    }

    #[test]
    fn a_folders_name_cannot_add_words_or_lines_and_is_read_back() {
        let source = Source::Local {
            base: "/b/my repo/#1\ndeb x".into(),
            index: String::new(),
            keyrings: vec![],
            has_modules: false,
        };
        assert_eq!(source_line(&source), "deb [trusted=yes] file:/b/my%20repo/%231%0Adeb%20x ./\n");
        let uris = "'file:/b/my%20repo/./a_1%253a1%2bx.deb' a.deb 1 \n'http://mirror.example/a.deb' a.deb 1 \n";
        assert_eq!(Apt.local_files(uris), ["/b/my repo/./a_1%3a1+x.deb"]);
    }
}
