//! What haproxy is told to listen on and to forward to.

use std::net::SocketAddrV4;

use kubewright_model::Probe;

use crate::{
    causes::*,
    context::{Machine, RuleContext, names, tagged, value},
    explain::quote,
    report::Report,
};

pub fn configuration(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let config = cx.observe(machine, Probe::Haproxy)?;
    let errors: Vec<String> = tagged(config, "error").map(quote).collect();
    if !errors.is_empty() {
        let is_cut = config.contains("Missing LF");
        let cause = if is_cut { HAPROXY_CONFIG_NO_FINAL_NEWLINE } else { HAPROXY_CONFIG_INVALID };
        return Some(Report::of(cause).on(machine.name).quoting(errors));
    }
    let mut binds = tagged(config, "bind").filter_map(|bind| bind.parse::<SocketAddrV4>().ok());
    let foreign = binds.find(|bind| {
        !bind.ip().is_unspecified() && !bind.ip().is_loopback() && !machine.holds(*bind.ip())
    })?;
    (value(cx.observe(machine, Probe::Sysctls)?, "ip_nonlocal_bind") == Some("0")).then(|| {
        let summary = format!("haproxy binds {foreign}, which {} does not hold.", machine.name);
        machine.report(HAPROXY_BIND_NONLOCAL, summary).quoting(["net.ipv4.ip_nonlocal_bind = 0"])
    })
}

pub fn backends(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let serving = names(cx.control_planes().filter(|peer| peer.runs("kube-apiserver")));
    if !machine.is_control_plane || !machine.runs("haproxy") || serving.is_empty() {
        return None;
    }
    let servers = tagged(cx.observe(machine, Probe::Haproxy)?, "server");
    let tried: Vec<Option<String>> = servers
        .filter_map(|server| {
            let (host, port) = server.rsplit_once(':')?;
            let probe = Probe::Connect { host: host.to_owned(), port: port.parse().ok()? };
            let answer = cx.observe(machine, probe).map(str::trim);
            Some(
                answer
                    .filter(|answer| *answer != "open")
                    .map(|answer| format!("{server}: {answer}")),
            )
        })
        .collect();
    let closed =
        tried.into_iter().collect::<Option<Vec<String>>>().filter(|all| !all.is_empty())?;
    let summary =
        format!("haproxy on {} reaches no API server, though one runs on {serving}.", machine.name);
    Some(
        machine
            .report(HAPROXY_BACKENDS_DOWN, summary)
            .quoting(closed)
            .after_anywhere(&[API_PORT_FIREWALLED]),
    )
}
