//! Collects a cluster's real secrets, and looks for them wherever they must not be.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use kubewright_lab::harness::{PRIVATE_CA, PRIVATE_REGISTRY, PROXY, Scenario, Witness};
use kubewright_lab::{ADMIN, Account, Options, ROOT, Run, Source, UNPRIVILEGED, paths};
use salsa20::{
    XSalsa20,
    cipher::{KeyIvInit, StreamCipher},
};

use super::{FIRST, LIMIT, account, is_at_rest, journal, shape};
use crate::{APPLY, scenario};

/// What a node has written down, apart from the files in which its secrets belong.
const NODE_LOGS: &str = "set +e; journalctl --no-pager --all --output export
    find /var/log /run/kubewright -type f ! -name '*.journal*' ! -name lastlog -exec cat {} +; exit 0";

/// The secret half of the token in a Secret that secretbox has sealed: a nonce, a tag, and the text.
fn token_in(sealed: &str, key: &str) -> Result<Option<String>> {
    const FIELD: &[u8] = b"token-secret\x12\x10";
    let (sealed, key) = (BASE64_STANDARD.decode(sealed)?, BASE64_STANDARD.decode(key)?);
    let mut cipher = XSalsa20::new_from_slices(&key, &sealed[..24])?;
    // The stream's first 32 bytes are the tag's key.
    let mut text = [&[0; 32], &sealed[40..]].concat();
    cipher.apply_keystream(&mut text);
    let token = text.windows(FIELD.len() + 16).find_map(|window| window.strip_prefix(FIELD));
    Ok(token.map(|token| String::from_utf8_lossy(token).into()))
}

/// Each secret, and its kind.
fn collect(lab: &Scenario) -> Result<BTreeMap<String, String>> {
    let mut secrets = BTreeMap::new();
    for Account { name, password, .. } in [ADMIN, ROOT, UNPRIVILEGED] {
        let encode = r#"printf %s "$0" | base64"#;
        let login = format!("{name}:{password}");
        let header = Command::new("sh").args(["-c", encode, &login]).checked()?;
        secrets.extend([password, header.trim()].map(|text| (text.into(), "password".into())));
    }
    let key = fs::read_to_string(paths::home().join(".ssh/kubewright_ed25519"))?;
    let lines = key.lines().filter(|line| line.len() > 60);
    secrets.extend(lines.map(|line| (line.into(), "login-key".into())));
    for node in lab.nodes() {
        let listed = node.sh(include_str!("secrets.sh"))?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        let (sealed, plain): (Vec<_>, Vec<_>) = pairs.partition(|(kind, _)| *kind == "sealed");
        let key = plain.iter().find(|(kind, _)| *kind == "storage-key");
        for (_, sealed) in sealed {
            let token = token_in(sealed, key.context("there is no key for Secrets")?.1)?;
            secrets.extend(token.map(|token| (token, "token".into())));
        }
        secrets.extend(plain.into_iter().map(|(kind, text)| (text.into(), kind.into())));
    }
    let count = |kind: &str| secrets.values().filter(|known| *known == kind).count();
    let counts = ["token", "vrrp", "key", "login-key"].map(|kind| (kind, count(kind)));
    eprintln!("         collected {counts:?}");
    let has_vip = fs::read_to_string(paths::work().join("cluster.yaml"))?.contains("vip:");
    let [(_, tokens), (_, vrrp), (_, keys), _] = counts;
    let is_complete = tokens >= lab.nodes().len() && vrrp == usize::from(has_vip) && keys > 0;
    ensure!(is_complete, "some secrets were not collected: {counts:?}");
    Ok(secrets)
}

/// Adds to the scenario's logs all else that could be read or passed on.
fn gather(lab: &Scenario, witness: &Witness) -> Result<()> {
    let (logs, commands) = (lab.logs(), witness.command_lines());
    eprintln!("         the process lists showed {} command lines", commands.len());
    let saw_init = commands.iter().any(|line| line.starts_with("kubeadm init"));
    ensure!(saw_init, "the process lists were not sampled");
    fs::write(logs.join("process-lists"), commands.join("\n"))?;

    // With the file altered, the plan and the doctor show a diff that has the VRRP password in it.
    FIRST.sh("[ ! -e /etc/keepalived/keepalived.conf ] || sed -i 's/auth_pass /auth_pass  /' /etc/keepalived/keepalived.conf")?;
    let reports: [&[&str]; 5] =
        [&["plan"], &["plan", "--json"], &["status", "--json"], &["doctor", "--json"], &["logs"]];
    for args in reports {
        let output = lab.try_kubewright(args)?;
        ensure!(!output.stdout.is_empty(), "`{}` printed nothing: {output}", args.join(" "));
    }
    lab.kubewright(&["support-bundle", "--output", "support.tar.gz"])?;
    let archive = paths::work().join("support.tar.gz");
    Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(&logs).checked()?;
    for node in lab.nodes() {
        fs::write(logs.join(format!("{node}.logs")), node.sh(NODE_LOGS)?)?;
    }
    Ok(())
}

/// The witness must have watched the whole build.
pub fn check(lab: &Scenario, witness: &Witness) -> Result<()> {
    lab.stage("no secret is in a log, an event, a screen, a support bundle or a process list");
    gather(lab, witness)?;
    let (secrets, list) = (collect(lab)?, tempfile::NamedTempFile::new()?);
    fs::write(&list, Vec::from_iter(secrets.keys().cloned()).join("\n"))?;
    let mut grep = Command::new("grep");
    grep.args(["-raoF", "--exclude-dir=assets", "-f"]).arg(list.path());
    let found = grep.arg(lab.logs()).arg(paths::work()).captured()?.stdout;
    let found = found.lines().filter_map(|line| line.rsplit_once(':'));
    let (meant, leaked): (Vec<_>, Vec<_>) =
        found.partition(|(file, _)| file.ends_with("/lab.kubeconfig"));
    ensure!(!meant.is_empty(), "the search misses even the key in the kubeconfig");
    let leaked: BTreeMap<_, _> = leaked.iter().map(|(file, it)| (file, secrets.get(*it))).collect();
    ensure!(leaked.is_empty(), "these hold secrets: {leaked:#?}");
    Ok(())
}

#[test]
#[ignore = "needs the lab"]
fn none_shows_in_the_live_panes_behind_a_proxy_and_a_private_registry() -> Result<()> {
    scenario(Options { source: Source::Online, gateway: false, ..shape(1, 0) }, |lab| {
        let _servers = lab.serve_private_registry_and_proxy()?;
        let login = |account: Account| {
            format!("username: {}, password: {{ env: {} }}", account.name, account.variable)
        };
        let mut file = lab.cluster_file();
        file.vip = true;
        file.kubernetes[1] = format!("imageRepository: {PRIVATE_REGISTRY}/google_containers");
        file.rest[1] +=
            &format!("\n  \"{PRIVATE_REGISTRY}\": {{ ca: {PRIVATE_CA}, {} }}", login(ADMIN));
        file.rest.push(format!("proxy: {{ http: \"http://{PROXY}\", {} }}", login(UNPRIVILEGED)));
        lab.save(&file)?;

        lab.stage("apply builds the cluster, and every screen is kept");
        let witness = Witness::start(&lab.nodes());
        let mut terminal = lab.terminal(APPLY)?;
        terminal.record_until("the build ends", LIMIT, is_at_rest)?;
        ensure!(terminal.wait_for_exit()? == 0, "the build failed:{}", account(&journal()));
        check(lab, &witness)
    })
}
