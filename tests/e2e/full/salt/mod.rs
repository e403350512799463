//! Real Salt minions, enrolled and fixed.

mod enrolment;
mod keys;
mod story;

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use kubewright_lab::harness::Scenario;
use kubewright_lab::{Node, Options, Output, salt, wait_until};
use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(120);
const CACHED_KEY: &str = "/etc/salt/pki/minion/minion_master.pub";

/// A machine that is in no cluster file.
const MASTER: Node = Node::Bastion;

fn scenario(workers: u8, body: impl FnOnce(&Scenario) -> Result<()>) -> Result<()> {
    salt::prepare()?;
    crate::scenario(Options { masters: 1, workers, ..Options::default() }, |lab| {
        lab.add(MASTER)?;
        body(lab)
    })
}

type Check<'a> = (&'a str, &'a dyn Fn() -> Result<()>);

/// Goes on after a failure, since each check plants its own fault.
fn check_each(lab: &Scenario, checks: &[Check]) -> Result<()> {
    let mut failed = Vec::new();
    for (title, check) in checks {
        lab.stage(title);
        if let Err(error) = check() {
            eprintln!("FAILED: {error:#}");
            failed.push(title);
        }
    }
    ensure!(failed.is_empty(), "these failed: {failed:#?}");
    Ok(())
}

fn start_master() -> Result<()> {
    salt::unpack(MASTER, "salt-master")?;
    MASTER.write("/etc/salt/master", "worker_threads: 3\n")?;
    MASTER.sh("systemctl enable --now salt-master").map(drop)
}

fn install_minion(node: Node, id: &str) -> Result<()> {
    salt::unpack(node, "salt-minion")?;
    node.write("/etc/salt/minion", &format!("id: {id}\nmaster: {}\n", MASTER.address()))
}

fn until(node: Node, script: &str) -> Result<()> {
    wait_until(&format!("`{script}` succeeds on {node}"), PATIENCE, || node.sh(script)).map(drop)
}

fn until_key_is_in(folder: &str, id: &str) -> Result<()> {
    until(MASTER, &format!("test -f /etc/salt/pki/master/{folder}/{id}"))
}

fn until_ping(id: &str) -> Result<()> {
    until(MASTER, &format!("salt -t 3 --out=txt {id} test.ping | grep -x '{id}: True'"))
}

/// By Salt's own account.
fn master_fingerprint() -> Result<String> {
    MASTER.sh("salt-key -F master | sed -n 's/^master.pub: *//p'")
}

fn regenerate_master_key() -> Result<()> {
    MASTER.sh("systemctl stop salt-master; rm /etc/salt/pki/master/master.p*; systemctl start salt-master")?;
    until(MASTER, "test -s /etc/salt/pki/master/master.pub && ss -ltn | grep ':4[56]06'")
}

/// `doctor`, on these machines with no cluster file; or with the file, if there are none.
struct Doctor<'a>(&'a Scenario, &'a [Node]);

impl Doctor<'_> {
    fn run(&self, flag: &str) -> Result<Output> {
        let hosts = self.1.iter().map(|node| format!("--host=root@{}", node.address()));
        let hosts: Vec<String> = hosts.collect();
        let mut args = vec!["doctor", "--accept-new-host-keys", flag];
        args.extend(hosts.iter().map(String::as_str));
        self.0.try_kubewright(&args)
    }

    fn findings(&self) -> Result<Vec<Value>> {
        let output = self.run("--json")?;
        let Ok(mut report) = serde_json::from_str::<Value>(&output.stdout) else {
            bail!("{output}")
        };
        Ok(serde_json::from_value(report["findings"].take())?)
    }

    /// The errors are exactly these, in this order, each written `id` or `id<cause`. Gives the first.
    fn finds(&self, expected: &[&str]) -> Result<Value> {
        let findings = self.findings()?;
        let name = |finding: &Value| match (finding["id"].as_str(), finding["causedBy"].as_str()) {
            (Some(id), Some(cause)) => format!("{id}<{cause}"),
            (id, _) => id.unwrap_or_default().to_owned(),
        };
        let errors = findings.iter().filter(|finding| finding["severity"] == "error");
        let found: Vec<String> = errors.map(name).collect();
        ensure!(found == expected, "expected {expected:?}, not {:#}", Value::from(findings));
        Ok(findings.first().cloned().unwrap_or_default())
    }

    fn fixes(&self, flag: &str, id: &str) -> Result<()> {
        let output = self.run(flag)?;
        ensure!(output.succeeded(), "{flag} failed: {output}");
        until_ping(id)?;
        self.finds(&[]).map(drop)
    }

    /// A bare `--fix` leaves the matter open, and says so.
    fn leaves_it(&self) -> Result<()> {
        let output = self.run("--fix")?;
        let claims = format!("{}{}", output.stdout, output.stderr).contains("the problem is gone");
        ensure!(output.code == Some(3) && !claims, "a bare --fix: {output}");
        Ok(())
    }
}

fn ensure_says(finding: &Value, words: &[&str]) -> Result<()> {
    let missing: Vec<_> =
        words.iter().filter(|word| !finding.to_string().contains(**word)).collect();
    ensure!(missing.is_empty(), "no {missing:?} in {finding:#}");
    Ok(())
}
