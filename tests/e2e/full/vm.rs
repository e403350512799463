//! A node with its own kernel: what containers cannot show. It is emulated, so each command on it takes seconds.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use kubewright_lab::harness::Scenario;
use kubewright_lab::{JUMP_ADDRESS, Node, Options, Run, wait_until};

use crate::{APPLY, cluster, planned_changes, scenario};

const NODE: Node = Node::Master(1);
const BOOT_ID: &str = "cat /proc/sys/kernel/random/boot_id";
const BOOT: Duration = Duration::from_secs(600);

/// Swap from a tab-separated fstab entry, and from a unit, as GPT partitions and zram have. The clock is two hours slow.
const AS_DELIVERED: &str = r"for file in /swap.img /more; do
        fallocate --length 64M $file; chmod 600 $file; mkswap --quiet $file
    done
    printf '/swap.img\tnone\tswap\tsw\t0\t0\n' >>/etc/fstab
    printf '[Swap]\nWhat=/more\n[Install]\nWantedBy=swap.target\n' >/etc/systemd/system/more.swap
    systemctl enable --now more.swap
    swapon --all
    date --set '2 hours ago'
    [ $(grep -c ^/ /proc/swaps) = 2 ]
    [ ! -e /sys/module/ip_vs ]
    [ ! -e /sys/module/br_netfilter ]";

/// An emulated node can take longer to start than kubeadm waits, and stall for longer than a leader's lease lasts.
/// The elections stay on: without one, the controller manager exits whenever the API takes 10 s to appear,
/// and its restarts take the processors from the API.
const FOR_A_SLOW_NODE: &str = "patches:
    - kind: InitConfiguration
      timeouts: { controlPlaneComponentHealthCheck: 10m0s }
    - kind: ClusterConfiguration
      controllerManager:
        extraArgs:
          - { name: leader-elect-lease-duration, value: 90s }
          - { name: leader-elect-renew-deadline, value: 80s }
      scheduler:
        extraArgs:
          - { name: leader-elect-lease-duration, value: 90s }
          - { name: leader-elect-renew-deadline, value: 80s }";

/// Scripts, and what each must print both after the build and after a reboot.
const HOST: &[(&str, &str)] = &[
    ("uname -n", "master1"),
    ("swapon --show", ""),
    ("grep -v '^#' /etc/fstab", "/dev/vda / ext4 defaults 0 0"),
    // kube-proxy uses neither scheduler, so only the list of modules loads them.
    ("cd /sys/module; ls -d br_netfilter ip_vs_sh ip_vs_wrr", "br_netfilter\nip_vs_sh\nip_vs_wrr"),
    ("sysctl -n net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables", "1\n1"),
    ("timedatectl show-timesync -P ServerAddress", "192.0.2.1"),
    ("stat -f -c %T /sys/fs/cgroup", "cgroup2fs"),
    ("grep -c '^0::/kubepods.slice/.*/cri-containerd-.*scope$' /proc/$(pidof etcd)/cgroup", "1"),
    ("prlimit --pid $(pidof etcd) --nofile --noheadings --raw --output HARD", "1048576"),
    // The API's service at 10.96.0.1:443 leads to 192.0.2.11:6443.
    ("grep -A1 '^TCP  0A600001:01BB' /proc/net/ip_vs | grep -c C000020B:192B", "1"),
];

#[test]
#[ignore = "needs the lab"]
fn swap_ipvs_a_wrong_clock_and_a_reboot() -> Result<()> {
    scenario(Options { masters: 1, workers: 0, vm: true, ..Options::default() }, |lab| {
        NODE.sh(AS_DELIVERED)?;
        let mut file = lab.cluster_file();
        file.kubernetes.push(FOR_A_SLOW_NODE.into());
        file.rest.push(format!("network: {{ proxyMode: ipvs }}\nntp: [{JUMP_ADDRESS}]"));
        lab.save(&file)?;

        lab.stage("apply builds the cluster");
        let started = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        lab.kubewright(APPLY)?;
        // A run is too slow to end at its first fault.
        let mut faults = Vec::new();
        let mut note = |result: Result<()>| {
            faults.extend(result.inspect_err(|error| eprintln!("{error:#}")).err());
        };
        note(check_clock_was_set_first(lab, started));
        note(check_host(lab));

        note(reboot(lab));
        note(cluster::wait_until_healthy(lab));
        note(check_host(lab));
        note(check_nothing_is_to_change(lab));
        ensure!(faults.is_empty(), "{} checks failed, as shown above", faults.len());
        Ok(())
    })
}

/// Under emulation, a plan's own reads can hold up the API and DNS past their limits, so it may offer to wait for those.
fn check_nothing_is_to_change(lab: &Scenario) -> Result<()> {
    lab.stage("the plan would change nothing");
    let mut changes = planned_changes(lab)?;
    changes.retain(|change| change["certain"] == true || change["phase"] != "verify");
    ensure!(changes.is_empty(), "the plan has changes: {changes:#?}");
    Ok(())
}

fn check_clock_was_set_first(lab: &Scenario, started: u64) -> Result<()> {
    lab.stage("the clock was set before the certificates were made");
    let made: u64 = NODE.sh("stat -c %Y /etc/kubernetes/pki/ca.crt")?.parse()?;
    ensure!(made > started, "the CA dates from {} s before the build", started - made);
    Ok(())
}

fn check_host(lab: &Scenario) -> Result<()> {
    lab.stage("swap is off; modules, time, cgroups and IPVS are in place");
    let mut wrong = Vec::new();
    for (script, expected) in HOST {
        let found = NODE.try_sh(script)?;
        if !found.succeeded() || found.stdout.trim() != *expected {
            wrong.push(format!("`{script}` should give {expected:?}: {found}"));
        }
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}

fn reboot(lab: &Scenario) -> Result<()> {
    lab.stage("the node reboots");
    lab.write("admin.conf", &NODE.sh("cat /etc/kubernetes/admin.conf")?)?;
    let before = NODE.sh(BOOT_ID)?;
    NODE.sh("systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot")?;
    let after = wait_until("the node has booted again", BOOT, || {
        let now = NODE.sh(BOOT_ID)?;
        ensure!(now != before, "it has not gone down");
        Ok(now)
    })?;

    lab.stage("it comes back Ready, and DNS works");
    // Asked from the jump host, where kubectl takes no time from the node.
    wait_until("the kubelet reports from its new boot", BOOT, || {
        let query = ["get", "nodes", "-o", "jsonpath={..bootID}"];
        let reported = lab.jump_kubectl("admin.conf", 20.0)?.args(query).checked()?;
        ensure!(reported == after, "it last reported from boot {reported}");
        Ok(())
    })
}
