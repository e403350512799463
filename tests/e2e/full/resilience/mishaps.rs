//! One build in which something else befalls every machine.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use kubewright_lab::harness::{Scenario, SecondJump, Witness};
use kubewright_lab::{Lab, Node};
use kubewright_model::{Event, EventKind};

use super::{FIRST, Faults, IN_APT, IN_INIT, LIMIT, account, finish, shape};
use crate::{cluster, scenario};

const REBOOTED: Node = Node::Worker(1);
const FROZEN: Node = Node::Worker(2);
const FULL: Node = Node::Worker(3);
const CUT_OFF: Node = Node::Worker(4);

const IN_UPLOAD: &[&str] = &["tar -x", "-C /var/lib/kubewright/bundle/"];
const OUTAGE: Duration = Duration::from_secs(30);
const ORIGINALS: &str = "/var/lib/kubewright/originals";

type Mishap<'a> = (&'a str, &'a (dyn Fn() -> bool + Sync), &'a (dyn Fn() -> Result<()> + Sync));

/// Runs `apply` on the second jump host, and has each mishap strike at its moment.
fn apply_through(
    lab: &Scenario,
    jump: &SecondJump,
    witness: &Witness,
    mishaps: &[Mishap],
) -> Result<Vec<Event>> {
    let started = Instant::now();
    let mut run = lab.apply_in_background(jump.command(lab.product()))?;
    std::thread::scope(|scope| {
        let strikes = mishaps.iter().map(|(name, moment, strike)| {
            scope.spawn(move || {
                witness.catch(name, Duration::from_secs(200), moment)?;
                eprintln!("         at {} s, {name}", started.elapsed().as_secs());
                strike()
            })
        });
        let strikes: Vec<_> = strikes.collect();
        let ended = run.finish(LIMIT);
        let seconds = started.elapsed().as_secs();
        eprintln!("         at {seconds} s, the run has ended:{}", account(&run.events));
        for strike in strikes {
            strike.join().map_err(|_| anyhow!("a mishap panicked"))??;
        }
        ensure!(ended?.code == Some(1), "the run did not end as a failure");
        Ok(std::mem::take(&mut run.events))
    })
}

/// Every failure on the node must be put down first to one of `causes`. With none, the node must have joined.
fn expect_causes(events: &[Event], node: Node, causes: &[&str]) -> Result<()> {
    let own = || events.iter().filter(|event| event.node == Some(node.to_string()));
    let first_cause = |event: &Event| match &event.kind {
        EventKind::Diagnosed { findings } => Some(findings.first()?.id),
        _ => None,
    };
    let named: Vec<String> = own().filter_map(first_cause).map(|id| id.to_string()).collect();
    let is_right = named.iter().all(|id| causes.contains(&id.as_str()));
    ensure!(
        is_right && named.is_empty() == causes.is_empty(),
        "{node} failed with {named:?}, not {causes:?}"
    );
    if causes.is_empty() {
        node.sh("[ -e /etc/kubernetes/kubelet.conf ]").context("it did not recover")?;
    }
    Ok(())
}

/// Every file under `/etc`.
fn configs(witness: &Witness, node: Node) -> Result<BTreeMap<String, Vec<u8>>> {
    let read = |path: &str| Some((path.to_owned(), fs::read(witness.path(node, path)?).ok()?));
    Ok(node.sh("find /etc -type f")?.lines().filter_map(read).collect())
}

/// A file that kubewright writes was, at the failure, not the mere beginning of what it now is.
/// The copy that `reset` would put back is not the mere beginning of what the node started with.
fn expect_whole(
    witness: &Witness,
    node: Node,
    [pristine, at_failure]: [&BTreeMap<String, Vec<u8>>; 2],
) -> Result<()> {
    let now = configs(witness, node)?;
    let is_cut = |part: Option<&Vec<u8>>, whole: Option<&Vec<u8>>| {
        part.zip(whole).is_some_and(|(part, whole)| part != whole && whole.starts_with(part))
    };
    let written = node.sh(&format!("find {ORIGINALS}/etc -type f -printf '/etc/%P\\n'"))?;
    for kept in written.lines() {
        let path = kept.trim_end_matches(".absent");
        let (before, then) = (pristine.get(path), at_failure.get(path));
        ensure!(then == before || !is_cut(then, now.get(path)), "{path} was half-written");
        let copy = witness.path(node, &format!("{ORIGINALS}{kept}")).map(fs::read).transpose()?;
        ensure!(!is_cut(copy.as_ref(), before), "the original of {path} is cut short");
    }
    let strays =
        node.sh("find /etc /var/lib/kubewright -name '.kubewright.*' -o -name '*.part'")?;
    ensure!(strays.is_empty(), "temporary files are left: {strays}");
    Ok(())
}

fn check_jump_host(jump: &SecondJump, events: &[Event]) -> Result<()> {
    let is_warning = |event: &Event| matches!(&event.kind, EventKind::Notice { text, .. } if text.contains("No space left"));
    ensure!(events.iter().any(is_warning), "the run did not say that its log has stopped");
    let state = jump.folder().join(".kubewright");
    ensure!(!state.join("lab.kubeconfig").exists(), "a kubeconfig was left on the full disk");
    let pinned = fs::read_to_string(state.join("known_hosts"))?;
    ensure!(pinned.lines().count() == 5 && pinned.ends_with('\n'), "host keys are lost: {pinned}");
    Ok(())
}

#[test]
#[ignore = "needs the lab"]
fn cut_links_a_reboot_a_freeze_and_full_disks() -> Result<()> {
    scenario(shape(1, 4), |lab| {
        let (witness, faults) = (&Witness::start(&lab.nodes()), Faults::default());
        let (nodes, jump): (&Lab, _) = (lab, &SecondJump::start(lab)?);
        lab.give_small_disk(FULL)?;
        let pristine = configs(witness, FULL)?;
        let runs = |node, commands| move || witness.running(node, commands).is_some();
        let is_claimed =
            || witness.path(FULL, kubewright_node::RECORD).is_some_and(|record| record.exists());
        // By then dpkg has unpacked some packages, and has yet to configure them.
        let deep_in_apt = |node| {
            let unpacked =
                move || witness.path(node, "/usr/bin/kubeadm").is_some_and(|it| it.exists());
            move || unpacked() && witness.running(node, &["/usr/bin/dpkg --"]).is_some()
        };
        let reboot = || nodes.kill(REBOOTED).and_then(|()| nodes.start(REBOOTED));

        lab.stage("apply meets a mishap on every machine");
        let mishaps: [Mishap; 6] = [
            ("a disk fills as configs are written", &is_claimed, &|| nodes.fill_disk(FULL)),
            ("a link drops in an upload", &runs(CUT_OFF, IN_UPLOAD), &|| {
                nodes.cut_link(CUT_OFF, OUTAGE)
            }),
            ("a node reboots in apt", &deep_in_apt(REBOOTED), &reboot),
            ("a node freezes in apt", &runs(FROZEN, IN_APT), &|| nodes.freeze(FROZEN)),
            ("a link drops in init", &runs(FIRST, IN_INIT), &|| nodes.cut_link(FIRST, OUTAGE)),
            ("the jump host's disk fills", &runs(FIRST, IN_APT), &|| jump.fill_disk()),
        ];
        let events = apply_through(lab, jump, witness, &mishaps);
        faults.note(lab.thaw(FROZEN));
        let events = events?;
        for (node, causes) in [
            (CUT_OFF, &[][..]),
            (REBOOTED, &[]),
            (FROZEN, &["ssh-timed-out", "ssh-disconnected"]),
            (FULL, &["disk-pressure"]),
            (FIRST, &["jump-host-disk-full"]),
        ] {
            faults.note(expect_causes(&events, node, causes));
        }
        faults.note(check_jump_host(jump, &events));
        let at_failure = configs(witness, FULL)?;

        lab.stage("with all else fixed, the node's disk fills again, in apt");
        jump.free_disk()?;
        lab.free_disk(FULL)?;
        let mishap: Mishap = ("a disk fills in apt", &deep_in_apt(FULL), &|| nodes.fill_disk(FULL));
        let events = apply_through(lab, jump, witness, &[mishap]);
        faults.note(events.and_then(|events| {
            expect_causes(&events, FULL, &["disk-pressure"])?;
            expect_causes(&events, FROZEN, &[])
        }));

        lab.stage("with room on it, apply finishes");
        lab.free_disk(FULL)?;
        finish(lab, || lab.apply_in_background(jump.command(lab.product())))?;
        faults.note(expect_whole(witness, FULL, [&pristine, &at_failure]));
        for node in lab.nodes() {
            let audit = node.sh("dpkg --audit; ls /var/lib/dpkg/updates")?;
            faults.unless(audit.is_empty(), format!("dpkg is unfinished on {node}: {audit}"));
        }
        faults.note(cluster::check_built(lab));
        faults.verdict()
    })
}
