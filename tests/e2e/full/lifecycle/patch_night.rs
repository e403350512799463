//! `node reboot --all --update` under constant writes, killed halfway.

use std::{
    sync::mpsc::{RecvTimeoutError, channel},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use kubewright_lab::{JUMP_ADDRESS, Lab, Login, Node, Options, Run, VIP, harness::Scenario};
use kubewright_model::EventKind;
use serde_json::Value;

use super::{expect, workload, writer::in_service};
use crate::{
    APPLY, check_plan_is_empty, cluster::wait_until_healthy, kubectl::kubectl, scenario, vip,
};

/// Notes each boot, and installs two packages that a source of the node's own has newer versions of.
const SETUP: &str = r#"
printf '[Service]\nExecStart=/bin/sh -c "date +%%%%s >>/var/boots"\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/boots.service
systemctl enable --quiet boots
mkdir -p /srv/updates && cd /srv/updates
for name in tool frozen; do for version in 1 2; do
    mkdir -p /tmp/p/DEBIAN /tmp/p/etc && rm -f /tmp/p/etc/*
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: test\n' $name $version >/tmp/p/DEBIAN/control
    echo /etc/$name.conf >/tmp/p/DEBIAN/conffiles
    echo $version >/tmp/p/etc/$name.conf
    dpkg-deb --build /tmp/p $name$version.deb >/dev/null
    { cat /tmp/p/DEBIAN/control; printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' $name$version.deb \
        "$(wc -c <$name$version.deb)" "$(sha256sum <$name$version.deb)"; } >>Packages
done; done
dpkg -i tool1.deb frozen1.deb >/dev/null
apt-mark hold frozen
echo edited >/etc/tool.conf
echo 'deb [trusted=yes] file:/srv/updates ./' >/etc/apt/sources.list
"#;

fn needing_a_reboot(lab: &Scenario) -> Result<Vec<String>> {
    let status: Value = serde_json::from_str(&lab.kubewright(&["status", "--json"])?)?;
    let nodes = status["nodes"].as_array().context("status lists no nodes")?.iter();
    let outdated = nodes.filter(|node| node["needsReboot"] == true);
    Ok(outdated.filter_map(|node| Some(node["name"].as_str()?.to_owned())).collect())
}

fn ready_replicas(lab: &Lab) -> Result<u64> {
    let mut curl = lab.jump("curl");
    curl.args([
        "--silent",
        "--fail",
        "--max-time",
        "3",
        "--cacert",
        "ca.pem",
        "--cert",
        "writer.pem",
    ]);
    curl.arg(format!("https://{VIP}:16443/apis/apps/v1/namespaces/default/deployments/web"));
    let deployment: Value = serde_json::from_str(&curl.checked()?)?;
    Ok(deployment["status"]["readyReplicas"].as_u64().unwrap_or(0))
}

/// Does `work`, during which the Deployment must keep the one replica that its budget asks for.
fn within_budget(lab: &Lab, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let seen = std::thread::scope(|scope| {
        let (working, ended) = channel::<()>();
        let watcher = scope.spawn(move || {
            let ticks = std::iter::repeat_with(|| ended.recv_timeout(Duration::from_millis(500)));
            let ticks = ticks.take_while(|tick| *tick == Err(RecvTimeoutError::Timeout));
            Vec::from_iter(ticks.filter_map(|_| ready_replicas(lab).ok()))
        });
        let result = work();
        drop(working);
        result.map(|()| watcher.join().unwrap_or_default())
    })?;
    let fewest = seen.iter().min();
    eprintln!("         the fewest ready replicas in {} looks: {fewest:?}", seen.len());
    ensure!(fewest >= Some(&1), "the budget was broken");
    Ok(())
}

fn killed_and_resumed(lab: &Scenario) -> Result<()> {
    let command = ["node", "reboot", "--all", "--update"];
    lab.stage("the run is killed while the first control plane is down");
    let mut run = lab.in_background(&command)?;
    let down = run.follow(Duration::from_secs(600), |events| {
        let is_down = |event: &&kubewright_model::Event| {
            matches!(&event.kind, EventKind::Output { line } if line == "rebooting")
        };
        events.iter().filter(is_down).filter_map(|it| it.node.clone()).find(|it| it != "worker1")
    })?;
    ensure!(down.is_some() && run.kill()?, "it ended with {:?}", run.events.last());
    lab.stage("the same command waits for that node, and goes on");
    expect(lab, &[&command[..], &["--yes"]].concat(), 0, "going on with an earlier run")
}

#[test]
#[ignore = "needs the lab"]
fn every_node_is_updated_and_rebooted_once() -> Result<()> {
    scenario(Options { login: Login::Password, ..Options::default() }, |lab| {
        let worker = Node::Worker(1);
        lab.kubewright(APPLY)?;
        lab.nodes().into_iter().try_for_each(|node| node.sh(SETUP).map(drop))?;
        worker.sh("touch /run/reboot-required")?;
        ensure!(needing_a_reboot(lab)? == ["worker1"]);

        lab.stage("a source that does not answer stops the run before any drain");
        let dead = "/etc/apt/sources.list.d/dead.list";
        Node::Master(2)
            .write(dead, &format!("deb http://{JUMP_ADDRESS}:9/debian bookworm main\n"))?;
        let words = "master2 cannot be updated: its package sources could not be read";
        expect(lab, &["node", "reboot", "--all", "--update", "--yes"], 1, words)?;
        ensure!(!kubectl(lab, "get nodes")?.contains("SchedulingDisabled"));
        Node::Master(2).sh(&format!("rm {dead}"))?;

        let holder = vip::holder(lab)?;
        let cordoned =
            lab.masters().into_iter().rfind(|node| *node != holder).context("one master")?;
        kubectl(lab, &format!("cordon {cordoned}"))?;
        in_service(lab, || within_budget(lab, || killed_and_resumed(lab)))?;

        lab.stage("each node has booted once, the VIP's holder last, and has its updates");
        let mut boots = Vec::new();
        for node in lab.nodes() {
            let time = node.sh("cat /var/boots")?;
            boots.push((time.parse::<u64>().with_context(|| format!("{node}: {time}"))?, node));
            let found =
                node.sh("dpkg-query -W -f '${Version} ' frozen tool; cat /etc/tool.conf")?;
            ensure!(found == "1 2 edited", "{node} has {found}");
        }
        ensure!(boots.iter().max().map(|(_, node)| *node) == Some(holder), "{boots:?}");
        let left = kubectl(lab, "get nodes --field-selector spec.unschedulable=true -o name")?;
        ensure!(left == format!("node/{cordoned}"), "cordoned: {left}");
        ensure!(needing_a_reboot(lab)?.is_empty());
        workload::wait_until_deployed(lab)?;
        check_plan_is_empty(lab)?;
        kubectl(lab, &format!("uncordon {cordoned}"))?;
        wait_until_healthy(lab)
    })
}
