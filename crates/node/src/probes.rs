//! The scripts behind the doctor's probes. What each prints is described on [`Probe`].

use futures::future::join_all;
use kubewright_model::{Failure, Probe, TimerReport, Vrrp};

use crate::{Machine, Script, etcd, net};

/// A probe looks at a sick machine, where anything may hang. An old `timeout` has no `-k`.
const WITHIN_TIME: &str = r#"text=$1; shift; LC_ALL=C timeout -s KILL 6 sh -c "$text" probe "$@""#;

/// On a busy node the first try, which starts together with every other probe, can time out by itself.
const ONCE_MORE: &str =
    r#"answer=$(sh -c "$1"); if [ "$answer" = timeout ]; then sh -c "$1"; else echo "$answer"; fi"#;

const LOGGING_UNITS: [&str; 8] = [
    "kubelet",
    "containerd",
    "haproxy",
    "keepalived",
    "salt-minion",
    "salt-master",
    "kubewright-renew",
    "kubewright-snapshot",
];
const LOGGING_PODS: [&str; 6] = [
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kube-proxy",
    "coredns",
];

macro_rules! script {
    ($name:literal $(, using $functions:literal)?) => {
        Script::new(WITHIN_TIME)
            .arg(concat!(
                $(include_str!(concat!("probes/", $functions, ".sh")),)?
                include_str!(concat!("probes/", $name, ".sh"))
            ))
            .named(concat!("the ", $name, " probe"))
    };
}

/// Changes nothing. Its standard output is the observation; if it fails, there is none.
pub fn probe_script(probe: &Probe) -> Script {
    match probe {
        Probe::UnitState { unit } => script!("unit-state", using "at-work").arg(unit),
        Probe::Journal { unit } => script!("journal").arg(unit),
        Probe::PodLog { pod } => script!("pod-log").arg(pod),
        Probe::Processes => script!("processes", using "at-work").arg("/proc"),
        Probe::PidFile { path } => script!("pid-file").arg(path),
        Probe::Ownership { path } => script!("ownership").arg(path),
        Probe::Sysctls => script!("sysctls"),
        Probe::CommentedMounts => script!("commented-mounts").arg("/etc/fstab"),
        Probe::DataDir { kind, folder } => {
            script!("data-dir", using "../data_dirs/data-dir-state").arg(kind).arg(folder)
        }
        Probe::PackageDatabase => Script::new(WITHIN_TIME).arg(concat!(
            include_str!("packages/repo-files.sh"),
            include_str!("packages/query.sh"),
            "package_database_state"
        )),
        Probe::PackageSources => Script::new(WITHIN_TIME).arg(concat!(
            include_str!("packages/repo-files.sh"),
            include_str!("packages/sources-probe.sh")
        )),
        Probe::Surroundings => script!("surroundings"),
        Probe::SelinuxDenials => script!("selinux-denials").arg("/var/log/audit/audit.log"),
        Probe::Containerd => script!("containerd"),
        Probe::Images => script!("images"),
        Probe::KubeletConfig => kubelet_config(""),
        Probe::Manifests => script!("manifests"),
        Probe::ManifestErrors => script!("manifest-errors"),
        Probe::FilterRules => Script::new(WITHIN_TIME).arg("iptables --wait 2 -S || true"),
        Probe::Certificates => script!("certificates"),
        Probe::Haproxy => script!("haproxy"),
        Probe::Keepalived => script!("keepalived").arg("/etc/keepalived/keepalived.conf"),
        Probe::Vrrp => script!("vrrp").arg("/etc/keepalived/keepalived.conf"),
        Probe::InUse => script!("in-use", using "../packages/query"),
        Probe::Cni => script!("cni"),
        Probe::KubeletProxy => script!("kubelet-proxy"),
        Probe::SystemPods { server } => script!("system-pods").arg(server),
        Probe::DeprecatedApis { server } => script!("deprecated-apis").arg(server),
        Probe::Clock => script!("clock"),
        Probe::Salt(probe) => crate::salt::probe_script(probe),
        Probe::EtcdMembers => etcd::etcdctl(&["member", "list"]),
        Probe::EtcdStatus => etcd::etcdctl(&["endpoint", "status", "--write-out=fields"]),
        Probe::EtcdSpace => etcd::space_script(),
        Probe::Timers => script!("timers"),
        Probe::Calendar { expression } => script!("calendar").arg(expression),
        Probe::AddressHolder { address } => net::holder_script(address),
        Probe::Connect { host, port } => {
            Script::new(ONCE_MORE).arg(net::connect_script(host, *port).render())
        }
    }
}

fn kubelet_config(root: &str) -> Script {
    script!("kubelet-config", using "../../scripts/kubelet-settings").arg(root)
}

impl Machine {
    pub async fn vrrp(&self) -> Result<Vrrp, Failure> {
        Ok(Vrrp::parse(&self.read(probe_script(&Probe::Vrrp)).await?))
    }

    pub async fn timers(&self) -> Result<TimerReport, Failure> {
        self.read(Script::new(include_str!("probes/timers.sh")).named("listing the timers"))
            .await
            .map(TimerReport)
    }

    /// The end of the log of a service or a system pod, or why it cannot be read. It is not masked.
    pub async fn recent_log(&self, name: &str) -> String {
        let kind = if LOGGING_PODS.contains(&name) { "pod" } else { "unit" };
        let log = self.read(script!("recent-log").arg(kind).arg(name)).await;
        log.unwrap_or_else(|failure| failure.message)
    }

    /// By name, the ends of those logs that bear on a cluster and are not empty.
    pub async fn recent_logs(&self) -> Vec<(&'static str, String)> {
        let read = async |name: &'static str| (name, self.recent_log(name).await);
        let logs = join_all(LOGGING_UNITS.into_iter().chain(LOGGING_PODS).map(read)).await;
        logs.into_iter().filter(|(_, log)| !log.is_empty()).collect()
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

    /// The probe's lines, but for the first, with a config.yaml as kubeadm writes it where systemd-resolved runs.
    fn kubelet_with(files: &[(&str, &str)]) -> Vec<String> {
        let config = "cgroupDriver: systemd\nclusterDNS:\n- 10.96.0.10\n- 10.96.0.11\nlogging:\n  maxPods: 1\n\
                      resolvConf: /run/systemd/resolve/resolv.conf\n";
        let usual = [
            ("var/lib/kubelet/config.yaml", config),
            ("etc/resolv.conf", "nameserver 192.0.2.1\n"),
        ];
        let root = tempfile::tempdir().unwrap();
        for (path, content) in usual.iter().chain(files) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let output = run_in_local_shell(&kubelet_config(root.path().to_str().unwrap()).render());
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().lines().skip(1).map(String::from).collect()
    }

    #[test]
    fn the_kubelets_flags_win_over_its_file_and_the_admins_over_kubeadms() {
        assert_eq!(
            kubelet_with(&[]),
            [
                "cgroupDriver: systemd",
                "resolvConf: /run/systemd/resolve/resolv.conf",
                "clusterDNS: 10.96.0.10",
                "missing /run/systemd/resolve/resolv.conf",
            ]
        );
        let kubeadms = r#"KUBELET_KUBEADM_ARGS="--max-pods=50 --resolv-conf=/etc/resolv.conf""#;
        let admins = "KUBELET_EXTRA_ARGS='--fail-swap-on=false --max-pods 200 \\\n\
                      --cluster-dns=169.254.20.10,10.96.0.10'\r\n# --cgroup-driver=cgroupfs";
        for path in ["etc/default/kubelet", "etc/sysconfig/kubelet"] {
            assert_eq!(
                kubelet_with(&[("var/lib/kubelet/kubeadm-flags.env", kubeadms), (path, admins)]),
                [
                    "cgroupDriver: systemd",
                    "failSwapOn: false",
                    "resolvConf: /etc/resolv.conf",
                    "clusterDNS: 169.254.20.10",
                    "maxPods: 200",
                    "nameserver 192.0.2.1 in /etc/resolv.conf",
                ]
            );
        }
    }

    #[test]
    fn a_kubelet_without_a_resolver_misses_none_and_one_that_names_none_has_the_usual() {
        let config = |text| kubelet_with(&[("var/lib/kubelet/config.yaml", text)]);
        assert_eq!(config("resolvConf: \"\"\n"), ["resolvConf: "]);
        assert_eq!(
            config("clusterDNS: [\"10.0.0.10\", 10.0.0.11] # ours\r\n"),
            ["clusterDNS: 10.0.0.10", "nameserver 192.0.2.1 in /etc/resolv.conf"]
        );
        let flags = "KUBELET_EXTRA_ARGS=--fail-swap-on --resolv-conf=\n";
        assert_eq!(
            kubelet_with(&[("etc/default/kubelet", flags)]),
            ["cgroupDriver: systemd", "failSwapOn: true", "resolvConf: ", "clusterDNS: 10.96.0.10"]
        );
    }

    /// Each process is its pid, parent, unit and command line. Every service's main pid is 50.
    fn listed(processes: &[(u32, u32, &str, &str)]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().display().to_string();
        for (pid, parent, unit, command) in processes {
            let words = command.trim_end_matches(" <defunct>");
            let (state, arguments) = if words == *command { ('S', words) } else { ('Z', "") };
            let name = words.split(' ').next().unwrap().rsplit('/').next().unwrap();
            fs::create_dir(format!("{root}/{pid}")).unwrap();
            let write =
                |file, text: String| fs::write(format!("{root}/{pid}/{file}"), text).unwrap();
            write("comm", format!("{name}\n"));
            write(
                "cmdline",
                arguments.split_whitespace().map(|word| format!("{word}\0")).collect(),
            );
            write("status", format!("State:\t{state}\nPPid:\t{parent}\n"));
            write("cgroup", format!("0::/{unit}\n"));
        }
        let systemctl = format!("{root}/systemctl");
        fs::write(&systemctl, "#!/bin/sh\necho MainPID=50; echo ControlPID=0\n").unwrap();
        let script = script!("processes", using "at-work").arg(&root).render();
        let output =
            run_in_local_shell(&format!("chmod +x {systemctl}; PATH={root}:$PATH\n{script}"));
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_program_that_only_checks_a_file_or_answers_a_question_is_not_listed() {
        for command in [
            "haproxy -c -f /etc/haproxy/haproxy.cfg",
            "/usr/sbin/haproxy -Ws -f /etc/haproxy/haproxy.cfg -q -c",
            "haproxy <defunct>",
            "containerd config dump",
            "containerd --config /etc/containerd/new config dump",
            "containerd --version",
            "keepalived --config-test --use-file /etc/keepalived/new",
            "kubeadm config images list",
        ] {
            assert_eq!(listed(&[(20, 1, "ssh.service", command)]), "", "{command}");
        }
    }

    #[test]
    fn a_program_at_work_is_listed_unless_it_is_in_a_container() {
        let processes = [
            (20, 1, "ssh.service", "haproxy -D -f /etc/haproxy/haproxy.cfg"),
            (21, 1, "", "/usr/bin/containerd --config /etc/containerd/config.toml"),
            (22, 1, "user.slice/a.scope", "keepalived"),
            (23, 1, "run.service", "kubeadm join --config /root/join.yaml"),
            (24, 1, "kubepods.slice/b.scope", "haproxy -W"),
        ];
        assert_eq!(
            listed(&processes),
            "20 haproxy ssh.service\n21 containerd -\n22 keepalived a.scope\n23 kubeadm run.service\n"
        );
    }

    #[test]
    fn a_crashing_service_s_next_attempt_is_not_listed_but_what_it_left_behind_is() {
        let process = |pid, parent| (pid, parent, "keepalived.service", "keepalived --dont-fork");
        assert_eq!(
            listed(&[process(40, 1), process(41, 0), process(50, 1), process(51, 50)]),
            "40 keepalived keepalived.service\n41 keepalived keepalived.service\n"
        );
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
    fn only_a_recent_and_enforced_denial_of_our_programs_is_told() {
        let now = jiff::Timestamp::now().as_second();
        let line = |age: i64, program: &str, permissive: u8| {
            format!(
                "type=AVC msg=audit({}.123:45): avc:  denied  {{ name_bind }} for  pid=1 comm=\"{program}\" \
                 scontext=system_u:system_r:{program}_t:s0 tclass=tcp_socket permissive={permissive}\n",
                now - age
            )
        };
        let log = [
            line(3600, "haproxy", 0),
            line(5, "httpd", 0),
            line(4, "haproxy", 1),
            line(3, "haproxy", 0),
        ];
        assert_eq!(on_file(&log.concat(), |path| script!("selinux-denials").arg(path)), log[3]);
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
