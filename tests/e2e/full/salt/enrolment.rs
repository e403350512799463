//! `apply` sets up a master that is no node, and enrols a cluster's node with it.

use anyhow::{Result, ensure};
use kubewright_lab::{Node, salt};

use super::*;
use crate::{APPLY, check_plan_is_empty};

const NODE: Node = Node::Master(1);
const ID: &str = "master1";
const SECRET: &str = "for-root-only";

#[test]
#[ignore = "needs the lab"]
fn enrols_and_keeps_enrolled() -> Result<()> {
    scenario(0, |lab| {
        salt::add_to_bundle()?;
        let setup = "install: true, port: 4606, publishPort: 4605, workerThreads: 3, \
                     fileRoots: { base: [/srv/states] }, settings: { keep_jobs_seconds: 3600 }";
        save(lab, &format!("address: {}, {setup}", MASTER.address()))?;
        lab.stage("apply builds the cluster and enrols its node");
        let applied = lab.kubewright(APPLY)?;
        let file = std::fs::read_to_string(kubewright_lab::paths::work().join("cluster.yaml"))?;
        lab.write("changed.yaml", &file.replace(SECRET, "another-secret"))?;
        let said = applied + &lab.kubewright(&["plan", "-f", "changed.yaml"])?;
        let leaks = said.contains(SECRET) || said.contains("another-secret");
        ensure!(said.contains("change /etc/salt/minion.d/zz-") && !leaks, "{said}");
        NODE.sh(&format!(
            "grep -rl {SECRET} /etc/salt; ! su admin -c 'grep -rs {SECRET} /etc/salt | grep .'"
        ))?;
        lab.kubewright(&["support-bundle", "--output=help.tar.gz"])?;
        let packed = kubewright_lab::Run::checked(lab.jump("tar").args(["-xzOf", "help.tar.gz"]))?;
        ensure!(packed.contains("redis") && !packed.contains(SECRET), "the bundle has it");
        check_each(
            lab,
            &[
                ("the minion has its settings and grains", &is_enrolled),
                ("a rerun changes nothing", &|| rerun(lab)),
                ("apply does not trust a new master key", &|| changed_key(lab)),
                ("with no login to the master, apply prints the commands", &|| no_login(lab)),
                ("the master can be a node", &|| master_on_the_node(lab)),
            ],
        )
    })
}

fn save(lab: &Scenario, master: &str) -> Result<()> {
    let mut file = lab.cluster_file();
    file.rest.push(format!(
        "salt:\n  master: {{ {master} }}\n  settings: {{ loop_interval: 10, redis: {{ pass: {SECRET} }} }}\n  \
         grains: {{ region: \"北: $(x) {{{{ y }}}}\" }}"
    ));
    lab.save(&file)
}

fn is_enrolled() -> Result<()> {
    MASTER.sh("mkdir -p /srv/states && echo served >/srv/states/probe")?;
    let fingerprint = master_fingerprint()?;
    for (call, expected) in [
        ("test.ping", "True"),
        ("grains.get role", "control-plane"),
        ("grains.get cluster", "lab"),
        ("grains.get region", "北: $(x) {{ y }}"),
        ("config.get loop_interval", "10"),
        ("config.get master_finger", &fingerprint),
        ("cp.get_file_str salt://probe", "served"),
    ] {
        let found = MASTER.sh(&format!("LC_ALL=C.UTF-8 salt -t 30 --out=txt {ID} {call}"))?;
        ensure!(found == format!("{ID}: {expected}"), "{call} gives {found:?}");
    }
    Ok(())
}

fn rerun(lab: &Scenario) -> Result<()> {
    let pids = || -> Result<_> {
        let show = "systemctl show -P MainPID";
        Ok((NODE.sh(&format!("{show} salt-minion"))?, MASTER.sh(&format!("{show} salt-master"))?))
    };
    let before = pids()?;
    check_plan_is_empty(lab)?;
    lab.kubewright(APPLY)?;
    ensure!(pids()? == before, "the rerun restarted Salt");
    Doctor(lab, &[]).finds(&[]).map(drop)
}

fn changed_key(lab: &Scenario) -> Result<()> {
    let trusted = || NODE.sh(&format!("cat {CACHED_KEY} /etc/salt/minion.d/zz-*"));
    let before = trusted()?;
    regenerate_master_key()?;
    let output = lab.try_kubewright(APPLY)?;
    let names_it =
        format!("{}{}", output.stdout, output.stderr).contains("salt-master-key-changed");
    ensure!(!output.succeeded() && names_it && trusted()? == before, "apply: {output}");
    let doctor = Doctor(lab, &[]);
    ensure_says(&doctor.finds(&["salt-master-key-changed"])?, &[&master_fingerprint()?])?;
    doctor.fixes("--fix=salt-master-key-changed", ID)?;
    check_plan_is_empty(lab)
}

fn no_login(lab: &Scenario) -> Result<()> {
    NODE.sh("systemctl stop salt-minion; rm /etc/salt/pki/minion/*")?;
    MASTER.sh(&format!("salt-key -y -d {ID}"))?;
    let (address, fingerprint) = (MASTER.address(), master_fingerprint()?);
    save(
        lab,
        &format!("address: {address}, port: 4606, access: none, fingerprint: '{fingerprint}'"),
    )?;
    let output = lab.try_kubewright(APPLY)?;
    until_key_is_in("minions_pre", ID)?;
    let key = MASTER.sh(&format!("salt-key -f {ID} | sed -n 's/^{ID}: *//p'"))?;
    let said = format!("{}{}", output.stdout, output.stderr);
    let instructs = said.contains(&key) && said.contains(&format!("salt-key -a {ID}"));
    ensure!(output.succeeded() && instructs, "apply: {output}");
    MASTER.sh(&format!("salt-key -y -a {ID}"))?;
    until_ping(ID)?;
    check_plan_is_empty(lab)
}

fn master_on_the_node(lab: &Scenario) -> Result<()> {
    save(lab, &format!("address: {ID}, install: true, workerThreads: 3"))?;
    let refused = lab.try_kubewright(APPLY)?;
    ensure!(!refused.succeeded(), "apply moved the minion to another master unasked: {refused}");
    Doctor(lab, &[]).run("--fix=salt-master-key-changed")?;
    lab.kubewright(APPLY)?;
    NODE.sh(&format!("salt -t 30 --out=txt {ID} test.ping | grep True"))?;
    check_plan_is_empty(lab)
}
