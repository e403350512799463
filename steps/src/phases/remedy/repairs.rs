//! Small repairs. Each makes sure again, on the node, of what the doctor saw.

use kubewright_node::Script;

pub(super) fn restart_service(name: &str) -> Script {
    Script::new(include_str!("restart-service.sh"))
        .arg(name)
        .named(format!("systemctl enable and restart {name}"))
}

/// The path is in a user's hands, and a link there could lead anywhere, so this is done as that user.
pub(super) fn restrict_writing(path: &str) -> Script {
    let script = r#"chroot --userspec="$(stat -c %u:%g -- "$1")" / chmod go-w -- "$1""#;
    Script::new(script).arg(path).named(format!("chmod go-w {path}"))
}

pub(super) fn stop_process(pid: u32, name: &str) -> Script {
    Script::new(include_str!("stop-process.sh"))
        .arg(pid)
        .arg(name)
        .named(format!("kill {pid}, if that is still {name}"))
}

pub(super) fn remove_pid_file(path: &str, daemon: &str, backups: &str) -> Script {
    Script::new(include_str!("remove-pid-file.sh"))
        .with_backups()
        .args([path, daemon, backups])
        .named(format!("move {path} to a dated backup"))
}

pub(super) fn restore_mount(fstab: &str, source: &str, target: &str, backups: &str) -> Script {
    Script::new(include_str!("restore-mount.sh"))
        .with_backups()
        .args([fstab, source, target, backups])
        .named(format!("in {fstab}, uncomment the line `{source} {target} ...`"))
}

#[cfg(test)]
mod tests {
    use std::{fs, process::Command};

    use kubewright_model::PLATFORMS;
    use kubewright_node::packages::{PackageCommand, manager_of};

    use super::*;
    use crate::framework::copies::copy_script;

    fn succeeds(script: Script) -> bool {
        Command::new("sh").args(["-c", &script.render()]).output().unwrap().status.success()
    }

    /// A folder, and the paths of a file and of the backups in it.
    fn folder(content: &str) -> (tempfile::TempDir, String, String) {
        let folder = tempfile::tempdir().unwrap();
        let [file, backups] =
            ["file", "backups"].map(|name| folder.path().join(name).display().to_string());
        fs::write(&file, content).unwrap();
        (folder, file, backups)
    }

    #[test]
    fn a_process_is_stopped_only_under_its_own_name() {
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        assert!(succeeds(stop_process(child.id(), "keepalived")));
        assert_eq!(child.try_wait().unwrap(), None);
        assert!(succeeds(stop_process(child.id(), "sleep")));
        assert!(!child.wait().unwrap().success());
    }

    #[test]
    fn a_pid_file_is_moved_only_if_its_daemon_is_gone() {
        let (_folder, file, backups) = folder(&format!("{}\n", std::process::id()));
        let own_name = fs::read_to_string("/proc/self/comm").unwrap();
        assert!(!succeeds(remove_pid_file(&file, own_name.trim_end_matches('\n'), &backups)));
        assert!(succeeds(remove_pid_file(&file, "keepalived", &backups)));
        assert!(!fs::exists(&file).unwrap());
        assert!(
            fs::read_dir(backups).unwrap().all(|dated| dated.unwrap().path().join("file").exists())
        );
    }

    #[test]
    fn only_discs_are_commented_out_and_a_copy_is_kept() {
        let rest = "deb http://192.0.2.1/debian bookworm main # not cdrom:\n";
        let original = format!("deb cdrom:[Debian 12]/ bookworm main\n{rest}");
        let (_folder, file, backups) = folder(&original);
        assert!(succeeds(copy_script(&file, &backups)));
        let disable = || manager_of(&PLATFORMS[0]).script(PackageCommand::DisableDiscs(&file));
        assert!(succeeds(disable()) && succeeds(disable()));
        assert_eq!(fs::read_to_string(&file).unwrap(), format!("# {original}"));
        let dated = fs::read_dir(backups).unwrap().next().unwrap().unwrap().path();
        assert_eq!(fs::read_to_string(dated.join(&file[1..])).unwrap(), original);
    }

    #[test]
    fn only_the_named_mount_is_uncommented_and_only_once() {
        let rest =
            "# / was on /dev/sda2\n#UUID=1 / ext4 ro 0 1\n#/swap.img\tnone\tswap\tsw\t0\t0\n";
        let (_folder, file, backups) = folder(&format!("{rest}# UUID=1\t/ ext4 defaults 0 1\n"));
        for _ in 0..2 {
            assert!(succeeds(restore_mount(&file, "UUID=1", "/", &backups)));
            assert_eq!(
                fs::read_to_string(&file).unwrap(),
                format!("{rest}UUID=1\t/ ext4 defaults 0 1\n")
            );
        }
    }
}
