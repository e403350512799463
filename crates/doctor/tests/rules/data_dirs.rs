//! The folders of `dataDirs`, before and after the data is in them.

use kubewright_model::{DataKind::Containerd, *};

use crate::site::*;

const FOLDER: &str = "/data/containerd";
const SOUND: &str = "real /data/containerd\ndisk /data ext4 rw,relatime\nfree 9000\nsize 500\n";

fn wanting(mut site: TestCluster, found: &str) -> TestCluster {
    site.cluster.nodes[3].data_dirs.insert(Containerd, FOLDER.into());
    site.answer("worker1", Probe::DataDir { kind: Containerd, folder: FOLDER.into() }, found);
    site
}

fn mounted(state: MountState) -> TestCluster {
    let (folder, disk) = (FOLDER.into(), "/data".into());
    let mount = DataMount { folder, disk, state, is_listed: true, free_mb: 50, total_mb: 100 };
    let mut site = wanting(TestCluster::built(), "");
    site.facts("worker1").data.mounts.insert(Containerd, mount);
    site
}

#[test]
fn a_folder_that_cannot_take_the_data_blocks_and_a_doubtful_one_warns() {
    let findings = wanting(TestCluster::fresh(), SOUND).preflight();
    assert_eq!((errors(&findings), warnings(&findings)), (vec![], vec![]));
    for (old, new, blocks, words) in [
        ("size", "unmounted /data\nsize", true, "in /etc/fstab, but is not mounted"),
        ("size", "holds /data/containerd/a\nsize", true, "not empty"),
        ("real /data", "real /mnt", true, "a link leads from there to /mnt/containerd"),
        ("ext4", "nfs4", true, "needs a local Linux filesystem"),
        ("ext4", "overlay", true, "overlayfs does not work"),
        ("rw,", "rw,noexec,", true, "mounted with `noexec`"),
        ("9000", "1500", true, "has 1500 MB free, and needs 1524 MB"),
        ("disk /data", "disk /", false, "on the root filesystem"),
        ("ext4", "tmpfs", false, "a reboot would lose the data"),
        ("size", "unlisted /data\nsize", false, "not in /etc/fstab"),
    ] {
        let findings = wanting(TestCluster::fresh(), &SOUND.replace(old, new)).preflight();
        let named = if blocks { errors(&findings) } else { warnings(&findings) };
        assert_eq!(named, ["data-dir-unusable@worker1"], "{words}");
        assert!(findings[0].summary.contains(words), "{}", findings[0].summary);
    }
}

#[test]
fn the_admins_own_mount_is_left_alone_and_a_half_made_copy_is_ours() {
    let mut site = wanting(TestCluster::built(), &format!("{SOUND}holds {FOLDER}/a\n"));
    let from = Containerd.usual_folder().into();
    site.facts("worker1").data.moves.push(DataMove { kind: Containerd, from, to: FOLDER.into() });
    assert_eq!(errors(&site.preflight()), NONE);
    let mut site = wanting(TestCluster::built(), SOUND);
    site.facts("worker1").data.foreign.push(Containerd);
    assert!(site.preflight()[0].summary.contains("is a mount point or a link already"));
}

#[test]
fn a_missing_disk_is_the_cause_of_the_service_that_waits_for_it() {
    assert_eq!(errors(&mounted(MountState::Mounted).doctor()), NONE);
    let mut site = mounted(MountState::Missing);
    assert_eq!(errors(&site.preflight()), ["data-disk-missing@worker1"]);
    site.unit("worker1", "containerd", STOPPED);
    let findings = site.doctor();
    assert_eq!(findings[0].id.as_str(), "data-disk-missing");
    assert!(findings[1].caused_by.is_some() && findings[1].remedies.is_empty(), "{findings:#?}");

    let site = mounted(MountState::Unmounted);
    assert_eq!(errors(&site.preflight()), NONE);
    assert_eq!(actions(&site.doctor()[0]), [&Action::RerunStep { step: ids::step::DATA_DIRS }]);
}

#[test]
fn a_data_disk_that_is_nearly_full_warns() {
    let mut site = mounted(MountState::Mounted);
    site.facts("worker1").data.mounts.get_mut(&Containerd).unwrap().free_mb = 10;
    assert_eq!(warnings(&site.doctor()), ["disk-pressure@worker1"]);
}
