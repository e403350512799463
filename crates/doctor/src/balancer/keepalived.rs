//! keepalived's configuration, against the node and against the other control planes.

use kubewright_model::Vrrp;

use crate::{
    general::{
        services::{check, restart},
        strays::leftovers,
    },
    network::addresses::interfaces,
    prelude::*,
    rerun::rerun,
};

causes! {
    KEEPALIVED_IN_FAULT {
        meaning: "keepalived runs on a control plane, but in its FAULT state, so that node would not take the VIP.",
        check: "`journalctl -b -u keepalived` shows a check that fails, or no `Entering BACKUP STATE` after all have succeeded.",
        fix(Safe): "Fix what the check tests. If every check passes, run `kubewright apply`.",
    }
    VRID_CLASH {
        meaning: "Another VRRP group on the same network uses this router id.",
        check: "The adverts that keepalived complains of come from an address that is not a control plane.",
        fix(Disruptive): "Set `vip.routerId` to an unused number.",
        signs: &[
            "associated with vrid | invalid ip number count | unexpected ip number count",
            "vrid | virtual_router_id | virtual router id & conflict | duplicate | already in use | not present in | mismatch",
            "advertisement interval mismatch | advertissement interval mismatch",
        ],
    }
    VRRP_AUTH_MISMATCH {
        meaning: "keepalived receives adverts with another password.",
        check: "Compare the first 8 characters of `auth_pass` across the control planes. If they agree, another group shares the router id.",
        fix(Disruptive): "Give all control planes one password and restart keepalived.",
        signs: &[
            "vrrp | vi_ | keepalived & invalid auth | wrong auth | authentication type | auth, expecting",
            "vrrp | vi_ | keepalived & invalid password | authentication failed | invalid ipsec",
        ],
        fixed_by: Some((&[step::KEEPALIVED], "Restore keepalived's configuration")),
    }
    KEEPALIVED_WRONG_INTERFACE {
        meaning: "keepalived is set to use an interface that the node does not have.",
        check: "Compare `interface` in /etc/keepalived/keepalived.conf with `ip link`.",
        fix(Safe): "Correct `vip.interface`, or leave it out so that each node uses its own.",
        signs: &[
            "vrrp | keepalived & unknown interface",
            "vrrp is trying to assign & unknown",
            "interface & doesnt exist | does not exist & vrrp | keepalived | for ip address | (line",
            "non-existent interface specified",
            "cant find interface & vrrp | keepalived",
        ],
        fixed_by: Some((&[step::KEEPALIVED], "Restore keepalived's configuration")),
    }
    KEEPALIVED_SCRIPT_INSECURE {
        meaning: "keepalived will not run its check script, because someone other than root could change it.",
        check: "`namei -l SCRIPT` shows the owner and mode of each level.",
        fix(Safe): "Give the script and the directories above it to root, writable by root alone.",
        signs: &[
            "unsafe permissions found for script",
            "disabling & script & insecure",
            "unsafe permission & script",
            "security violation & insecure scripts",
        ],
        fixed_by: Some((&[step::KEEPALIVED], "Restore keepalived's check script")),
    }
    KEEPALIVED_SCRIPT_NOT_FOUND {
        meaning: "keepalived cannot find its check script, or a command that the script runs.",
        check: "Run the script by hand: status 127 means a missing command.",
        fix(Safe): "Restore the script or install the command, and use full paths.",
        signs: &[
            "keepalived | vrrp & exited with status 127 | status 126",
            "script & now returning 127",
            "cannot find script | unable to access script & disabling | keepalived | in path",
            "script & due to not found | not found/accessible",
            "track script & not found",
            "error exec-ing command",
            "/etc/keepalived/ & command not found | : not found | no such file & !keepalived.conf",
            "script & is not executable & disabling",
        ],
        fixed_by: Some((&[step::KEEPALIVED], "Restore keepalived's check script")),
    }
    KEEPALIVED_ORPHAN_PROCESS {
        meaning: "A keepalived that systemd does not manage is still running, so the service cannot start.",
        check: "The pid in /run/keepalived.pid is a live keepalived, and not the unit's main process.",
        fix(Disruptive): "Stop that process, which moves the VIP, and start the service.",
        signs: &["left-over process | remains running after unit stopped & keepalived"],
    }
}

rules! {
    Keepalived Node     interface => KEEPALIVED_WRONG_INTERFACE;
    Keepalived Node     script    => KEEPALIVED_SCRIPT_NOT_FOUND KEEPALIVED_SCRIPT_INSECURE;
    Keepalived Node     agreement => VRRP_AUTH_MISMATCH VRID_CLASH;
    Keepalived Node     strays    => STALE_PID_FILE KEEPALIVED_ORPHAN_PROCESS;
    Keepalived NodeMany service   => SERVICE_STOPPED;
    Keepalived Node     fault     => KEEPALIVED_IN_FAULT;
}

pub(super) fn setting<'a>(
    cx: &RuleContext<'a>,
    machine: &Machine,
    key: &'a str,
) -> Option<&'a str> {
    tagged(cx.observe(machine, Probe::Keepalived)?, key).next()
}

fn interface(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let wanted = setting(cx, machine, "interface")?;
    machine.facts.interfaces.iter().all(|known| known.name != wanted).then(|| {
        let summary =
            format!("keepalived is set to use {wanted}, which {} does not have.", machine.name);
        machine.report(KEEPALIVED_WRONG_INTERFACE, summary).quoting(interfaces(machine))
    })
}

fn script(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let name = machine.name;
    if let Some(line) = setting(cx, machine, "check").filter(|l| l.ends_with("returning 127")) {
        let summary = format!("keepalived's check on {name} calls a command that is not there.");
        return Some(machine.report(KEEPALIVED_SCRIPT_NOT_FOUND, summary).quoting([quote(line)]));
    }
    let scripts = tagged(cx.observe(machine, Probe::Keepalived)?, "script");
    // Every script is asked about in the same round.
    let reports = scripts.filter_map(|path| script_file(cx, machine, path));
    Vec::from_iter(reports).into_iter().next()
}

fn script_file(cx: &RuleContext, machine: &Machine, path: &str) -> Option<Report> {
    let name = machine.name;
    path.strip_prefix('/')?;
    let levels = cx.observe(machine, Probe::Ownership { path: path.to_owned() })?;
    if levels.trim().is_empty() {
        let summary = format!("keepalived's check script {path} is missing on {name}.");
        return Some(machine.report(KEEPALIVED_SCRIPT_NOT_FOUND, summary));
    }
    let is_open = |level: &&str| {
        let mut words = level.split(' ');
        let (owner, mode) =
            (words.next(), words.next().and_then(|m| u32::from_str_radix(m, 8).ok()));
        owner != Some("root") || mode.is_some_and(|mode| mode & 0o002 != 0 && mode & 0o1000 == 0)
    };
    let open: Vec<&str> = levels.lines().filter(is_open).collect();
    let summary = format!("Someone other than root can change {path} on {name}.");
    (!open.is_empty()).then(|| machine.report(KEEPALIVED_SCRIPT_INSECURE, summary).quoting(open))
}

fn agreement(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let peers = cx.control_planes().filter(|m| m.facts.packages.contains_key("keepalived"));
    let identity = |m| setting(cx, m, "password").zip(setting(cx, m, "virtual_router_id"));
    let all: Vec<_> = peers.filter_map(|peer| Some((peer.name, identity(peer)?))).collect();
    let own = identity(machine)?;
    let followers = |wanted| all.iter().filter(|(_, theirs)| *theirs == wanted).count();
    let (peer, usual) = *all.iter().rev().max_by_key(|(_, theirs)| followers(*theirs))?;
    if own != usual {
        let what = if own.0 == usual.0 { "router id" } else { "password" };
        let summary = format!("keepalived has another {what} on {} than on {peer}.", machine.name);
        return Some(machine.report(VRRP_AUTH_MISMATCH, summary));
    }
    // If ours all agree, whatever keepalived is turning away comes from strangers.
    let said = Vec::from_iter(tagged(cx.observe(machine, Probe::Keepalived)?, "said")).join("\n");
    let log = cx.log(&said);
    let mut complaints =
        [VRID_CLASH, VRRP_AUTH_MISMATCH].map(|cause| log.lines_for(cause)).concat();
    // Our own nodes hold elections too.
    let is_election = |line: &str| !cx.log(line).lines_for(VRRP_ADVERTS_BLOCKED).is_empty();
    complaints.retain(|line| !is_election(line) || names_a_stranger(cx, line));
    complaints.first()?;
    let summary = format!("{} hears another VRRP group with router id {}.", machine.name, own.1);
    (followers(own) == all.len()).then(|| machine.report(VRID_CLASH, summary).quoting(complaints))
}

fn names_a_stranger(cx: &RuleContext, line: &str) -> bool {
    let sender = line.split_once("advert from ").and_then(|(_, rest)| rest.split(' ').next());
    let sender = sender.and_then(|word| word.parse().ok());
    cx.sees_all_control_planes()
        && sender.is_some_and(|address| !cx.control_planes().any(|peer| peer.holds(address)))
}

/// A control plane that would not take the VIP if its holder failed.
fn fault(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    // While a node is being built, its checks come and go.
    cx.failed_task().is_none_or(|task| task.phase == Phase::Verify).then_some(())?;
    let (name, vrrp) = (machine.name, Vrrp::parse(cx.observe(machine, Probe::Vrrp)?));
    // A service that is down has a finding of its own.
    let obstacle = vrrp.obstacle().filter(|_| vrrp.stopped.is_empty())?;
    let summary = format!("{name} could not take the VIP: {obstacle}.");
    let report = machine.report(KEEPALIVED_IN_FAULT, summary).after(&[
        KEEPALIVED_WRONG_INTERFACE,
        KEEPALIVED_SCRIPT_NOT_FOUND,
        KEEPALIVED_SCRIPT_INSECURE,
        HAPROXY_CONFIG_INVALID,
        ETCD_STALE_DATA_DIR,
    ]);
    Some(match vrrp.is_stuck() {
        true => report
            .offering(restart(machine, "keepalived", Risk::Safe, "Restart keepalived".to_owned()))
            .advising("Run `kubewright apply`, so that it does not happen again at the next boot."),
        false => report.advising("Run that check, from /etc/keepalived/keepalived.conf, by hand."),
    })
}
fn strays(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    leftovers(cx, machine, "keepalived", KEEPALIVED_ORPHAN_PROCESS)
}

fn service(cx: &RuleContext, machine: &Machine) -> Option<Vec<Report>> {
    // systemd declines to start it without one, and calls that success.
    if machine.is_ours && cx.observe(machine, Probe::Keepalived) == Some("") {
        let summary = format!("keepalived has no configuration on {}.", machine.name);
        let mut report = machine.report(SERVICE_STOPPED, summary);
        report.unit = Some("keepalived");
        let write = rerun(machine.name, Risk::Safe, &[step::KEEPALIVED], "Configure and start it");
        return Some(vec![report.offering(write)]);
    }
    let elsewhere = [KEEPALIVED_ORPHAN_PROCESS, KEEPALIVED_WRONG_INTERFACE, STALE_PID_FILE];
    check(cx, machine, ("keepalived", SERVICE_STOPPED), &[], &elsewhere)
}
