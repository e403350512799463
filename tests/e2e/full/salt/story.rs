//! "Dead but pid file exists", on a machine with neither systemd nor apt, and under systemd.

use anyhow::{Result, ensure};
use kubewright_lab::{Node, salt};

use super::*;

const OLD: Node = Node::Master(1);
const NEW: Node = Node::Worker(1);
const PID_FILE: &str = "/var/run/salt-minion.pid";
const KILL: &str = "kill -s KILL $(pgrep -f '^/opt/.*/salt-minion'); sleep 1";

#[test]
#[ignore = "needs the lab"]
fn dead_but_pid_file_exists() -> Result<()> {
    scenario(1, |lab| {
        start_master()?;
        install_minion(OLD, "old")?;
        install_minion(NEW, "new")?;
        salt::use_init_script(OLD, "salt-minion")?;
        OLD.sh("/etc/init.d/salt-minion start >/dev/null 2>&1")?;
        NEW.sh("systemctl enable --now salt-minion")?;
        ["old", "new"].iter().try_for_each(|id| until_key_is_in("minions_pre", id))?;
        MASTER.sh("salt-key -y -A")?;
        ["old", "new"].into_iter().try_for_each(until_ping)?;
        check_each(
            lab,
            &[
                ("all is well", &|| Doctor(lab, &[OLD, NEW, MASTER]).finds(&[]).map(drop)),
                ("the minion dies of a changed key", &|| dies_of_a_changed_key(lab)),
                ("the minion keeps retrying a changed key", &|| keeps_retrying(lab)),
                ("a dead pid", &|| dead_pid(lab)),
                ("a pid that another program has", &|| reused_pid(lab)),
                ("a live orphan", &|| orphan(lab)),
                ("the master dies", &|| dead_master(lab)),
            ],
        )
    })
}

fn dies_of_a_changed_key(lab: &Scenario) -> Result<()> {
    let (old_key, old_fingerprint) = (OLD.sh(&format!("cat {CACHED_KEY}"))?, master_fingerprint()?);
    regenerate_master_key()?;
    OLD.sh("/etc/init.d/salt-minion restart >/dev/null 2>&1")?;
    until(OLD, "grep 'master key has changed' /var/log/salt/minion")?;
    OLD.sh(KILL)?;
    OLD.sh("/etc/init.d/salt-minion status | grep 'dead but pid file exists'")?;

    let story = ["salt-master-key-changed", "stale-pid-file<salt-master-key-changed"];
    let alone = Doctor(lab, &[OLD]);
    ensure_says(&alone.finds(&story)?, &[&old_fingerprint, "cannot be compared", r#""trust""#])?;
    alone.leaves_it()?;
    let doctor = Doctor(lab, &[OLD, MASTER]);
    ensure_says(&doctor.finds(&story)?, &[&old_fingerprint, &master_fingerprint()?])?;
    doctor.leaves_it()?;
    ensure!(OLD.sh(&format!("cat {CACHED_KEY}"))? == old_key, "a bare --fix changed the key");
    doctor.fixes("--fix=salt-master-key-changed", "old")?;
    let kept = OLD.sh("cat /var/lib/kubewright/backups/*/minion_master.pub")?;
    ensure!(kept == old_key, "the old key was not kept");
    Ok(())
}

fn keeps_retrying(lab: &Scenario) -> Result<()> {
    NEW.sh("systemctl restart salt-minion")?;
    until(NEW, "grep 'master key has changed' /var/log/salt/minion")?;
    let alone = Doctor(lab, &[NEW]);
    alone.finds(&["salt-master-key-changed"])?;
    alone.leaves_it()?;
    alone.fixes("--fix=salt-master-key-changed", "new")
}

fn dead_pid(lab: &Scenario) -> Result<()> {
    NEW.sh(KILL)?;
    let doctor = Doctor(lab, &[NEW]);
    ensure_says(&doctor.finds(&["stale-pid-file"])?, &["which is dead"])?;
    doctor.fixes("--fix", "new")
}

/// The init script would take the bystander for the minion, and kill it.
fn reused_pid(lab: &Scenario) -> Result<()> {
    OLD.sh(KILL)?;
    let pid = OLD.sh(&format!("sleep 900 >/dev/null 2>&1 & echo $! | tee {PID_FILE}"))?;
    let doctor = Doctor(lab, &[OLD]);
    ensure_says(&doctor.finds(&["stale-pid-file"])?, &["which is now sleep"])?;
    doctor.fixes("--fix", "old")?;
    OLD.sh(&format!("grep -x sleep /proc/{pid}/comm")).map(drop)
}

fn orphan(lab: &Scenario) -> Result<()> {
    let pid = OLD.sh(&format!("cat {PID_FILE}; echo 99999 >{PID_FILE}"))?;
    let doctor = Doctor(lab, &[OLD]);
    ensure_says(&doctor.finds(&["salt-orphan-process"])?, &[&pid])?;
    doctor.leaves_it()?;
    doctor.fixes("--fix=salt-orphan-process", "old")?;
    OLD.sh(&format!("test ! -d /proc/{pid} && /etc/init.d/salt-minion status")).map(drop)
}

fn dead_master(lab: &Scenario) -> Result<()> {
    MASTER.sh("systemctl kill --signal=KILL salt-master; sleep 1")?;
    Doctor(lab, &[NEW]).finds(&["salt-master-unreachable"])?;
    let doctor = Doctor(lab, &[NEW, MASTER]);
    doctor.finds(&["stale-pid-file", "salt-master-unreachable<stale-pid-file"])?;
    doctor.fixes("--fix", "new")
}
