//! Each state of a minion's key, and the other reasons why a minion does not answer.

use anyhow::{Result, ensure};
use kubewright_lab::{Node, salt::PREFIX};

use super::*;

const MINION: Node = Node::Master(1);
const RIVAL: Node = Node::Worker(1);
const ID: &str = "web1";
const BOTH: &[Node] = &[MINION, MASTER];

#[test]
#[ignore = "needs the lab"]
fn keys_and_other_troubles() -> Result<()> {
    scenario(1, |lab| {
        start_master()?;
        install_minion(MINION, ID)?;
        install_minion(RIVAL, ID)?;
        check_each(
            lab,
            &[
                ("a pending key", &|| pending(lab)),
                ("a rejected key", &|| rejected(lab)),
                ("a rebuilt machine", &|| rebuilt(lab)),
                ("two machines with one id", &|| shared_id(lab)),
                ("a damaged copy of the master's key", &|| damaged_cache(lab)),
                ("a master that does not resolve", &|| unresolvable(lab)),
                ("a broken cryptography library", &|| broken_crypto(lab)),
            ],
        )
    })
}

fn until_dead(node: Node) -> Result<()> {
    until(node, "! systemctl is-active salt-minion")
}

fn pending(lab: &Scenario) -> Result<()> {
    MINION.sh("systemctl enable --now salt-minion")?;
    until(MINION, "grep 'has cached the public key' /var/log/salt/minion")?;
    let fingerprint = MASTER.sh(&format!("salt-key -f {ID} | sed -n 's/^{ID}: *//p'"))?;
    ensure_says(&Doctor(lab, &[MINION]).finds(&["salt-minion-key-pending"])?, &[&fingerprint])?;
    let doctor = Doctor(lab, BOTH);
    doctor.finds(&["salt-minion-key-pending"])?;
    doctor.leaves_it()?;
    doctor.fixes("--fix=salt-minion-key-pending", ID)
}

fn rejected(lab: &Scenario) -> Result<()> {
    MASTER.sh(&format!("salt-key -y --include-accepted -r {ID}"))?;
    MINION.sh("systemctl restart salt-minion")?;
    until_dead(MINION)?;
    let found = ["salt-minion-key-rejected", "stale-pid-file<salt-minion-key-rejected"];
    Doctor(lab, &[MINION]).finds(&found)?;
    let doctor = Doctor(lab, BOTH);
    doctor.finds(&found)?;
    doctor.leaves_it()?;
    doctor.fixes("--fix=salt-minion-key-rejected", ID)
}

fn rebuilt(lab: &Scenario) -> Result<()> {
    MINION.sh("systemctl stop salt-minion; rm /etc/salt/pki/minion/minion.p*; systemctl start salt-minion")?;
    until_dead(MINION)?;
    let doctor = Doctor(lab, BOTH);
    let found =
        doctor.finds(&["salt-minion-key-denied", "stale-pid-file<salt-minion-key-denied"])?;
    ensure_says(&found, &["rebuilt"])?;
    doctor.fixes("--fix=salt-minion-key-denied", ID)?;
    MASTER.sh(&format!("test -s /var/lib/kubewright/backups/*/minions/{ID}")).map(drop)
}

fn shared_id(lab: &Scenario) -> Result<()> {
    RIVAL.sh("systemctl start salt-minion")?;
    until_dead(RIVAL)?;
    let found = [
        "salt-minion-id-shared",
        "salt-minion-key-denied<salt-minion-id-shared",
        "stale-pid-file<salt-minion-key-denied",
    ];
    Doctor(lab, &[MINION, RIVAL, MASTER]).finds(&found)?;
    let doctor = Doctor(lab, &[RIVAL, MASTER]);
    ensure_says(&doctor.finds(&found)?, &[&MINION.address().to_string()])?;
    let accepted = || MASTER.sh(&format!("cat /etc/salt/pki/master/minions/{ID}"));
    let before = accepted()?;
    doctor.run("--fix=salt-minion-key-denied")?;
    ensure!(accepted()? == before, "the other machine's key was replaced");
    until_ping(ID)
}

fn damaged_cache(lab: &Scenario) -> Result<()> {
    MINION.sh(&format!("echo junk >{CACHED_KEY}; systemctl restart salt-minion"))?;
    let doctor = Doctor(lab, BOTH);
    doctor.finds(&["salt-master-key-cache-corrupt"])?;
    doctor.fixes("--fix=salt-master-key-cache-corrupt", ID)
}

fn unresolvable(lab: &Scenario) -> Result<()> {
    RIVAL.sh("sed -i /^master/d /etc/salt/minion; systemctl restart salt-minion")?;
    Doctor(lab, &[RIVAL]).finds(&["salt-master-unresolvable"]).map(drop)
}

fn broken_crypto(lab: &Scenario) -> Result<()> {
    let library = format!("{PREFIX}/lib/python3.11/site-packages/cryptography");
    MINION.sh(&format!("mv {library} /root/; systemctl restart salt-minion || true"))?;
    let findings = Doctor(lab, &[MINION]).findings()?;
    let first = findings.first().cloned().unwrap_or_default();
    ensure_says(
        &first,
        &[r#""id":"salt-crypto-library-broken""#, "No module named 'cryptography'"],
    )?;
    MINION.sh(&format!("mv /root/cryptography {library}; systemctl restart salt-minion"))?;
    until_ping(ID)?;
    Doctor(lab, BOTH).finds(&[]).map(drop)
}
