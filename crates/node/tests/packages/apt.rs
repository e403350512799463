use kubewright_model::{PackageRepository, WantedPackage};
use kubewright_node::packages::{PackageCommand::*, Source, Sources::*};

use crate::root::Root;

/// A repository that was signed in 2020, the key that has since expired, and that key extended.
const SETUP: &str = r#"
mkdir -p repo etc/apt/apt.conf.d etc/apt/preferences.d var/lib/dpkg var/cache/apt/archives/partial var/log/apt
: >var/lib/dpkg/status
printf 'Dir "%s";\nDir::State::status "%s/var/lib/dpkg/status";\nAPT::Sandbox::User "root";\n' "$PWD" "$PWD" >apt.conf
echo "export APT_CONFIG=$PWD/apt.conf" >env
for version in 3007.8 3008.1; do
    printf 'Package: salt-minion\nVersion: %s\nArchitecture: all\nFilename: ./a.deb\nSize: 1\nSHA256: %064d\n\n' $version 0
done >repo/Packages
printf 'Date: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n %.64s %s Packages\n' "$(sha256sum <repo/Packages)" "$(wc -c <repo/Packages)" >Release
gpg --batch --faked-system-time 20200101T000000! --passphrase '' --quick-generate-key old ed25519 sign 1y
gpg --batch --faked-system-time 20200101T000000! --output repo/InRelease --clearsign Release
gpg --armor --export >expired.asc
gpg --batch --quick-set-expire "$(gpg --with-colons --list-keys | awk -F : '$1 == "fpr" { print $10 }')" never
gpg --armor --export >key.asc
"#;

fn node() -> Root {
    let root = Root::new("debian-12", &["/var/lib/kubewright", "/etc/apt"], SETUP);
    let url = format!("copy:{}", root.path("repo"));
    let repository = PackageRepository { url, suite: "/".into(), components: vec![], key: None };
    root.use_sources(&[Source::Remote { repository, keyring: Some(root.path("key.asc")) }]);
    root
}

#[test]
fn an_expired_key_of_ours_fails_the_update_even_after_a_good_one() {
    let root = node();
    root.run(Update(WithTheNodes)).unwrap();
    root.sh("mv key.asc extended.asc; cp expired.asc key.asc").unwrap();
    let said = root.run(Update(WithTheNodes)).unwrap_err();
    assert!(said.contains("EXPKEYSIG") || said.contains("Expired on"), "{said}");
    root.run(IsIndexed(WithTheNodes)).unwrap_err();

    root.sh("mv extended.asc key.asc").unwrap();
    root.run(Update(WithTheNodes)).unwrap();
    root.run(IsIndexed(WithTheNodes)).unwrap();
}

#[test]
fn a_dead_source_of_the_nodes_is_told_only_when_a_package_is_missing() {
    let root = node();
    root.sh(r#"echo "deb file:$PWD/gone bookworm main" >etc/apt/sources.list"#).unwrap();
    root.run(Update(WithTheNodes)).unwrap();
    let versions = root.run(ListVersions(WithTheNodes, &["salt-minion"])).unwrap();
    assert!(
        versions.starts_with("salt-minion 3008.1\n") && versions.contains(" 3007.8\n"),
        "{versions}"
    );
    let older = [WantedPackage::of_series("salt-minion", 3007)];
    assert!(root.run(Simulate(WithTheNodes, &older)).unwrap().contains("Inst salt-minion (3007.8"));

    let said = root.run(Simulate(WithTheNodes, &[WantedPackage::any("haproxy")])).unwrap_err();
    assert!(said.contains("could not be updated") && said.contains("/gone bookworm"), "{said}");
}

#[test]
fn an_upgrade_needs_sources_of_the_nodes_own_and_all_of_them() {
    let root = node();
    let simulate = |sources: &str| {
        root.sh(&format!("printf \"{sources}\" >etc/apt/sources.list")).unwrap();
        root.run(Update(TheNodes)).unwrap();
        root.run(SimulateUpgrade)
    };
    assert!(simulate("").unwrap_err().contains("error: it has no package sources"));
    let own = "deb [signed-by=$PWD/key.asc] copy:$PWD/repo ./\n";
    let said = simulate(&format!("{own}deb file:$PWD/gone bookworm main\n")).unwrap_err();
    assert!(said.contains("error: its package sources could not be read: "), "{said}");
    for (want, is_upgraded) in [("install", true), ("hold", false)] {
        let status = "Package: salt-minion\nVersion: 3007.8\nArchitecture: all\nStatus:";
        root.sh(&format!("echo '{status} {want} ok installed' >var/lib/dpkg/status")).unwrap();
        assert_eq!(simulate(own).unwrap().contains("Inst salt-minion"), is_upgraded);
    }
}
