//! The scripts behind the doctor's probes. What each prints is described on [`Probe`].

use kubewright_model::Probe;

use crate::{Script, etcd, net};

/// A probe looks at a sick machine, where anything may hang.
const WITHIN_TIME: &str = r#"text=$1; shift; LC_ALL=C timeout -k 1 6 sh -c "$text" probe "$@""#;

macro_rules! script {
    ($name:literal) => {
        Script::new(WITHIN_TIME)
            .arg(include_str!(concat!("probes/", $name, ".sh")))
            .named(concat!("the ", $name, " probe"))
    };
}

/// Changes nothing. Its standard output is the observation; if it fails, there is none.
pub fn probe_script(probe: &Probe) -> Script {
    match probe {
        Probe::UnitState { unit } => script!("unit-state").arg(unit),
        Probe::Journal { unit } => script!("journal").arg(unit),
        Probe::PodLog { pod } => script!("pod-log").arg(pod),
        Probe::Processes => script!("processes"),
        Probe::PidFile { path } => script!("pid-file").arg(path),
        Probe::Ownership { path } => script!("ownership").arg(path),
        Probe::Sysctls => script!("sysctls"),
        Probe::CommentedMounts => script!("commented-mounts").arg("/etc/fstab"),
        Probe::Dpkg => script!("dpkg"),
        Probe::Containerd => script!("containerd"),
        Probe::Images => script!("images"),
        Probe::KubeletConfig => script!("kubelet-config"),
        Probe::Manifests => script!("manifests"),
        Probe::Certificates => script!("certificates"),
        Probe::Haproxy => script!("haproxy"),
        Probe::Keepalived => script!("keepalived").arg("/etc/keepalived/keepalived.conf"),
        Probe::Cni => script!("cni"),
        Probe::KubeletProxy => script!("kubelet-proxy"),
        Probe::SystemPods { server } => script!("system-pods").arg(server),
        Probe::Salt(probe) => crate::salt::probe_script(probe),
        Probe::EtcdMembers => etcd::etcdctl(&["member", "list"]),
        Probe::AddressHolder { address } => net::holder_script(address),
        Probe::Connect { host, port } => net::connect_script(host, *port),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::script::run_in_local_shell;

    fn on_file(content: &str, script: impl Fn(String) -> Script) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, content).unwrap();
        let output = run_in_local_shell(&script(file.path().display().to_string()).render());
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_pid_file_shows_who_has_its_pid_now() {
        let read = |content: &str| on_file(content, |path| probe_script(&Probe::PidFile { path }));
        let (pid, name) = (std::process::id(), fs::read_to_string("/proc/self/comm").unwrap());
        assert_eq!(read(&format!("{pid}\n")), format!("{pid} {name}"));
        assert_eq!(read("99999999\n").trim(), "99999999");
        assert_eq!(read("../../x").trim(), "0");
    }

    #[test]
    fn only_a_mounted_filesystem_counts_as_commented_out() {
        let read = |fstab| on_file(fstab, |path| script!("commented-mounts").arg(path));
        let damaged = "# / was on /dev/sda2 during installation\n# UUID=1 / ext4 defaults 0 1\n\
                       #/swap.img\tnone\tswap\tsw\t0\t0\n#/dev/sdb1 /not/mounted xfs defaults 0 0\n";
        assert_eq!(read(damaged), "UUID=1 / ext4\n");
        assert_eq!(read("#/dev/sda2 / ext4 defaults 0 1\nUUID=1 / ext4 defaults 0 1\n"), "");
    }

    #[test]
    fn the_vrrp_password_stays_on_the_node() {
        let read = |config| on_file(config, |path| script!("keepalived").arg(path));
        let first = read("  interface eth0\n  auth_pass sesame12-one\n");
        assert!(first.contains("interface eth0\n") && !first.contains("sesame"), "{first}");
        let digest =
            |text: &str| text.lines().find(|l| l.starts_with("password ")).map(String::from);
        assert_eq!(digest(&first), digest(&read("auth_pass sesame12-two\n")));
        assert_ne!(digest(&first), digest(&read("auth_pass another\n")));
    }
}
