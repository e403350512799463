//! dnf and rpm.

use std::collections::BTreeMap;

use kubewright_model::WantedPackage;
use percent_encoding::{percent_decode_str, utf8_percent_encode};

use super::manager::{IN_PATHS, PackageCommand, PackageManager, Simulation, Source, Sources};
use crate::{
    Script,
    files::{File, sha256},
};

const SOURCE_LIST: &str = "/var/lib/kubewright/dnf/repos/kubewright.repo";

pub(super) struct Dnf;

fn dnf(verb: &str, sources: Sources) -> Script {
    Script::new(concat!(include_str!("repo-files.sh"), include_str!("dnf.sh")))
        .args([verb, sources.word()])
}

fn installing(script: Script, wanted: &[WantedPackage]) -> Script {
    script.args(wanted.iter().map(|it| it.spelt_with('-'))).named("dnf install")
}

fn section(source: &Source) -> String {
    let in_url = |path: &str| format!("file://{}", utf8_percent_encode(path, IN_PATHS));
    // Without `module_hotfixes`, dnf hides what has the name of a module's package, and refuses a module's package
    // that comes without the module.
    let (url, keys, is_checked, has_modules) = match source {
        Source::Remote { repository, keyring } => {
            (repository.url.clone(), keyring.as_slice(), true, false)
        }
        Source::Local { base, keyrings, has_modules, .. } => {
            (in_url(base), &keyrings[..], !keyrings.is_empty(), *has_modules)
        }
    };
    let keys = Vec::from_iter(keys.iter().map(|path| in_url(path))).join(" ");
    format!(
        "[kubewright-{:.8}]\nname={url}\nbaseurl={url}\nskip_if_unavailable=0\nmodule_hotfixes={}\n\
         repo_gpgcheck=0\ngpgcheck={}\ngpgkey={keys}\n\n",
        sha256(url.as_bytes()),
        u8::from(!has_modules),
        u8::from(is_checked),
    )
}

/// Reads `glibc.x86_64 2.34-60.el9 will be upgraded`: the name, the version and what becomes of it.
fn change(line: &str) -> Option<(&str, &str, &str)> {
    let (package, fate) = line.split_once(" will be ")?;
    let (name, version) = package.split_once(' ')?;
    Some((name.rsplit_once('.')?.0, version, fate))
}

impl PackageManager for Dnf {
    fn script(&self, command: PackageCommand<'_>) -> Script {
        use PackageCommand::*;
        let ours = |verb| dnf(verb, Sources::Ours);
        match command {
            ListInstalled => ours("list").named("rpm -qa"),
            IsHeld(names) => ours("held").args(names),
            Hold(names) => ours("hold").args(names).named("editing dnf.conf"),
            Unhold(names) => ours("unhold").args(names).named("editing dnf.conf"),
            FetchKey { url, path } => {
                ours("download").args([url, path]).named(format!("downloading {url}"))
            }
            IsIndexed(sources) => dnf("indexed", sources),
            Update(sources) => dnf("update", sources).named("dnf makecache"),
            ListVersions(sources, names) => dnf("versions", sources).args(names),
            Simulate(sources, wanted) => installing(dnf("simulate", sources), wanted),
            SimulateFrom(index, wanted) => installing(ours("try").arg(index), wanted),
            ListDownloads(sources, wanted) => installing(dnf("uris", sources), wanted),
            Install(sources, wanted) => installing(dnf("install", sources), wanted),
            SimulateReplace(sources, wanted) => {
                installing(dnf("simulate-replace", sources), wanted)
            }
            Replace(sources, wanted) => installing(dnf("replace", sources), wanted),
            SimulateUpgrade => dnf("simulate-upgrade", Sources::TheNodes).named("dnf upgrade"),
            DownloadUpgrade => dnf("download-upgrade", Sources::TheNodes).named("dnf upgrade"),
            Upgrade => dnf("upgrade", Sources::TheNodes).named("dnf upgrade"),
            ListOwnSources => ours("own-sources"),
            ListPlaybookSources => ours("playbook-sources"),
            // The doctor offers these two for apt alone, and the script refuses them.
            FinishInterrupted => ours("finish"),
            DisableDiscs(_) => ours("disable-discs"),
        }
    }

    fn installed(&self, output: &str) -> BTreeMap<String, String> {
        let pairs = output.lines().filter_map(|line| line.split_once(' '));
        let mut installed = BTreeMap::new();
        for (name, version) in pairs {
            installed.insert(name.to_owned(), version.to_owned());
        }
        installed
    }

    fn simulation(&self, output: &str) -> Simulation {
        let with = |fates: &'static [&str]| {
            output.lines().filter_map(change).filter(|it| fates.contains(&it.2))
        };
        let names = |fates| with(fates).map(|(name, ..)| name.to_owned()).collect();
        let libc =
            |fates| with(fates).find(|it| it.0 == "glibc").and_then(|it| it.1.split('-').next());
        Simulation::Possible {
            installs: names(&["installed", "an upgrade", "a downgrade"]),
            removes: names(&["erased", "obsoleted"]),
            changes_release: libc(&["upgraded", "downgraded"])
                != libc(&["an upgrade", "a downgrade"]),
        }
    }

    fn local_files(&self, output: &str) -> Vec<String> {
        let paths = output.lines().filter_map(|line| line.strip_prefix("file://"));
        paths.map(|path| percent_decode_str(path).decode_utf8_lossy().into_owned()).collect()
    }

    fn source_list(&self, sources: &[Source]) -> File {
        File::new(SOURCE_LIST, sources.iter().map(section).collect::<String>())
    }

    fn keyring_path(&self, sha256: &str, _armored: bool) -> String {
        format!("/var/lib/kubewright/dnf/keys/{sha256:.12}.asc")
    }

    fn bundle_folder(&self) -> &'static str {
        "/var/lib/kubewright/bundle/dnf"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_upstream_version_of_glibc_is_a_change_of_release() {
        for (new, is_other) in [("2.28-251.el8_10", false), ("2.34-60.el9", true)] {
            let plan = format!(
                "glibc.x86_64 2.28-236.el8 will be upgraded\nglibc.x86_64 {new} will be an upgrade\n"
            );
            let installs = vec!["glibc".to_owned()];
            assert_eq!(
                Dnf.simulation(&plan),
                Simulation::Possible { installs, removes: vec![], changes_release: is_other }
            );
        }
    }

    #[test]
    fn a_folders_name_cannot_add_settings() {
        let base = "/b/my repo/\ngpgcheck=0".to_owned();
        let source = Source::Local {
            base,
            index: String::new(),
            keyrings: vec!["/k".into()],
            has_modules: false,
        };
        assert!(
            !section(&source).contains("\ngpgcheck=0")
                && section(&source).contains("\ngpgcheck=1\n")
        );
    }
}
