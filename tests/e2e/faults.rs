//! The doctor against real faults. `cargo lab drill` plants most of them on a lab that is already up.

use std::{
    os::unix::fs::PermissionsExt,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node, Options, Run,
    faults::{BREAKAGES, Drill},
    harness::Scenario,
    paths, wait_until,
};
use serde_json::Value;

use crate::{
    APPLY, build, check_plan_is_empty, cluster,
    kubectl::{PATIENCE, kubectl},
    on_built_cluster, planned_changes, scenario,
};

const MASTER: Node = Node::Master(1);
const WORKER: Node = Node::Worker(1);
/// No reset is offered for a node that runs pods.
const NEEDS_AN_EMPTY_WORKER: &str = "leftover-kubeadm-state";

type Check = fn(&Scenario) -> Result<()>;

#[test]
#[ignore = "needs the lab"]
fn fresh_nodes_a_doomed_init_and_a_healthy_cluster() -> Result<()> {
    scenario(Options::default(), |lab| {
        // None of the checks depends on another, so one run shows all that fail.
        let run = |check: Check| check(lab).inspect_err(|error| eprintln!("{error:#}"));
        let before = [fresh_nodes, doomed_init].map(run);
        lab.stage("once the cause is fixed, the same kubeadm finishes, with no reset");
        lab.try_kubewright(&["doctor", "--fix"])?;
        // A CoreDNS that has started meanwhile would keep the remedy's empty file.
        MASTER.sh(
            "test -e /etc/resolv.conf; cp /root/resolv.conf /etc
             kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system delete pods -l k8s-app=kube-dns || true",
        )?;
        build(lab)?;
        MASTER.sh("test ! -e /var/lib/kubewright/backups")?;
        let after = [healthy_cluster, support_bundle, a_machine_without_systemd_or_a_file].map(run);
        before.into_iter().chain(after).collect()
    })
}

/// The faults are dealt out to these, so that each takes minutes.
macro_rules! drills {
    ($($name:ident $share:literal)+) => {
        const SHARES: usize = [$($share),+].len();
        $(
            #[test]
            #[ignore = "needs the lab"]
            fn $name() -> Result<()> {
                each_is_named_first_and_fixed($share)
            }
        )+
    };
}

drills! { drill_1 0 drill_2 1 drill_3 2 drill_4 3 }

fn each_is_named_first_and_fixed(share: usize) -> Result<()> {
    on_built_cluster(Options::default(), |lab| {
        lab.stage("the faults");
        // `full::functions` has the rest.
        let own = Drill::names().filter(|name| BREAKAGES.iter().all(|it| it.fault.name != *name));
        let (without_pods, beside_pods): (Vec<_>, Vec<_>) =
            own.skip(share).step_by(SHARES).partition(|name| *name == NEEDS_AN_EMPTY_WORKER);
        let drill = Drill::new(lab, crate::product())?;
        drill.run(&beside_pods)?;
        if !without_pods.is_empty() {
            kubectl(lab, "delete daemonset probe --cascade=foreground")?;
            wait_until("the worker has forgotten the probe", PATIENCE, || {
                WORKER.sh("! ls -d /var/lib/kubelet/pods/*/containers/probe")
            })?;
            drill.run(&without_pods)?;
        }
        lab.stage("the cluster is none the worse");
        cluster::wait_until_healthy(lab)?;
        // The nodes that a remedy joined again have yet to prove their pod network.
        let changes = planned_changes(lab)?;
        ensure!(changes.iter().all(|change| change["step"] == "pod-network"), "{changes:#?}");
        lab.kubewright(APPLY)?;
        check_plan_is_empty(lab)
    })
}

fn fresh_nodes(lab: &Scenario) -> Result<()> {
    lab.stage("neither preflight nor the doctor finds an error on fresh nodes");
    lab.kubewright(&["preflight", "--accept-new-host-keys"])?;
    lab.kubewright(&["doctor"]).map(drop)
}

/// The middle time of three counts, since the four nodes share a processor with whatever else runs.
fn healthy_cluster(lab: &Scenario) -> Result<()> {
    lab.stage("the doctor finds no error in a healthy cluster, and is quick about it");
    let mut times = Vec::new();
    for _ in 0..3 {
        let started = Instant::now();
        lab.kubewright(&["doctor"])?;
        times.push(started.elapsed());
    }
    times.sort();
    eprintln!("         doctor took {times:.1?}");
    ensure!(times[1] < Duration::from_secs(10), "doctor took {times:.1?}");
    Ok(())
}

fn first_finding(lab: &Scenario, args: &[&str]) -> Result<Value> {
    let output = lab.try_kubewright(&[&["doctor", "--json"], args].concat())?;
    Ok(serde_json::from_str::<Value>(&output.stdout)?["findings"][0].take())
}

fn support_bundle(lab: &Scenario) -> Result<()> {
    lab.stage("a support bundle has the logs, and no secret");
    let token = "abcdef.0123456789abcdef";
    MASTER.sh(&format!(
        "echo 'a stderr F --token {token}' >$(echo /var/log/pods/*_etcd-*/etcd)/9.log"
    ))?;
    lab.kubewright(&["support-bundle", "--output", "help.tar.gz"])?;
    MASTER.sh("rm /var/log/pods/*_etcd-*/etcd/9.log")?;
    let archive = paths::work().join("help.tar.gz");
    ensure!(archive.metadata()?.permissions().mode() & 0o777 == 0o600, "others can read it");
    let names = Command::new("tar").arg("-tf").arg(&archive).checked()?;
    for name in ["cluster.yaml", "findings.json", "worker1/kubelet.log", "master3/evidence.txt"] {
        ensure!(names.contains(name), "it lacks {name}:\n{names}");
    }
    let text = Command::new("tar").arg("-xOf").arg(&archive).checked()?;
    ensure!(text.contains("--token abcdef.[hidden]"), "etcd's log is not in it");
    let vrrp =
        MASTER.sh("awk '$1 == \"auth_pass\" { print $2 }' /etc/keepalived/keepalived.conf")?;
    for secret in [token, &vrrp, "PRIVATE KEY"] {
        ensure!(!text.contains(secret), "it has {secret}");
    }
    let again = lab.try_kubewright(&["support-bundle", "--output", "help.tar.gz"])?;
    ensure!(again.code == Some(2) && archive.exists(), "an archive was replaced: {again}");
    Ok(())
}

/// A second sshd, whose sessions see no systemd, no dpkg, no Kubernetes and another system's name.
const ANOTHER_SYSTEM: &str = r#"printf 'ID=centos\nVERSION_ID=6\n' >/root/os-release
    systemctl stop haproxy; echo 4000000 >/run/haproxy.pid
    systemd-run --quiet --collect --unit=another \
        -p TemporaryFileSystem='/run/systemd /var/lib/dpkg /var/lib/etcd /etc/kubernetes /etc/apt' \
        -p BindPaths=/root/os-release:/usr/lib/os-release /usr/sbin/sshd -D -p 2222 -o PidFile=none -o UsePAM=no
    until ss -Hltn 'sport = :2222' | grep -q .; do sleep 0.1; done"#;

fn a_machine_without_systemd_or_a_file(lab: &Scenario) -> Result<()> {
    lab.stage("doctor --host finds no error on a control plane");
    let node = Node::Master(3);
    let alone = ["-f", "absent.yaml", "--accept-new-host-keys", "--host"];
    lab.kubewright(&[&["doctor"], &alone[..], &[&format!("root@{}", node.address())]].concat())?;

    lab.stage("doctor --host fixes a service that has only an init script");
    node.sh(ANOTHER_SYSTEM)?;
    let host = format!("root@{}:2222", node.address());
    let args = [&alone[..], &[&host]].concat();
    let finding = first_finding(lab, &args)?;
    let fixed = lab.try_kubewright(&[&["doctor", "--fix"], &args[..]].concat())?;
    let listener =
        node.sh("ss -Hltnp 'sport = :16443'; systemctl stop another; systemctl start haproxy")?;
    ensure!(finding["id"] == "stale-pid-file", "the first finding is {finding:#}");
    ensure!(fixed.succeeded() && listener.contains("haproxy"), "--fix ended with {fixed}");
    Ok(())
}

/// Takes the resolver file away once kubeadm starts the kubelet, which is after every check.
const TRAP: &str = "mkdir -p /etc/systemd/system/kubelet.service.d; touch /run/armed
    cat >/etc/systemd/system/kubelet.service.d/trap.conf <<'END'
[Service]
ExecStartPre=-/bin/sh -c 'test -e /var/lib/kubelet/config.yaml && rm /run/armed && mv /etc/resolv.conf /root'
END
    systemctl daemon-reload";

#[test]
#[ignore = "needs the lab"]
fn a_rebuilt_control_plane() -> Result<()> {
    scenario(Options { masters: 1, ..Options::default() }, |lab| {
        lab.kubewright(APPLY)?;
        rebuild_without_the_worker(lab)?;
        lab.stage("the doctor shows both CAs, and a bare --fix trusts neither");
        let cas = || {
            [MASTER, WORKER]
                .map(|n| n.sh("sha256sum </etc/kubernetes/pki/ca.crt | cut -c -64").ok())
        };
        let (before, finding) = (cas(), first_finding(lab, &["--fix", "--yes"])?);
        let is_shown =
            |ca: &Option<String>| ca.as_ref().is_some_and(|ca| finding.to_string().contains(ca));
        let is_named =
            finding["id"] == "cluster-ca-changed" && finding["remedies"][0]["risk"] == "trust";
        ensure!(is_named && before.iter().all(is_shown), "the first finding is {finding:#}");
        ensure!(cas() == before, "the worker was changed");
        lab.stage("naming the finding moves the worker");
        lab.kubewright(&["doctor", "--fix=cluster-ca-changed@worker1"])?;
        cluster::wait_until_healthy(lab)
    })
}

fn doomed_init(lab: &Scenario) -> Result<()> {
    lab.stage("an init that cannot finish is reported long before kubeadm gives up");
    MASTER.sh(TRAP)?;
    let applied = lab.try_kubewright(APPLY)?;
    let is_named = applied.code == Some(1) && applied.stdout.contains("[resolv-conf-missing]");
    ensure!(is_named, "apply ended with {applied}");
    let waited: u64 = MASTER.sh("ps -o etimes= -C kubeadm")?.trim().parse()?;
    eprintln!("         reported after {waited} s of kubeadm");
    ensure!(waited < 90, "kubeadm had waited for {waited} s");
    Ok(())
}

/// On the way, an init is really cut short and its node reset.
fn rebuild_without_the_worker(lab: &Scenario) -> Result<()> {
    let whole = std::fs::read_to_string(paths::work().join("cluster.yaml"))?;
    let lines = whole.lines().filter(|line| !line.contains("worker1"));
    lab.write("cluster.yaml", &lines.map(|line| format!("{line}\n")).collect::<String>())?;
    lab.kubewright(&["reset", "--all", "--yes"])?;
    doomed_init(lab)?;
    lab.stage("an init that was cut short is reset, and starts again");
    MASTER.sh("kill $(ps -o pid= -C kubeadm)")?;
    wait_until("kubeadm has ended", PATIENCE, || MASTER.sh("! ps -C kubeadm"))?;
    lab.kubewright(&["doctor", "--fix=leftover-kubeadm-state@master1"])?;
    MASTER.sh("ls /var/lib/kubewright/backups/*/etc/kubernetes/pki/ca.key")?;
    lab.kubewright(APPLY)?;
    lab.write("cluster.yaml", &whole)
}
