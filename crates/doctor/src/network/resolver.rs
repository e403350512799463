//! The resolver that the kubelet hands to pods.

use crate::{prelude::*, rerun::rerun};

causes! {
    RESOLV_CONF_MISSING {
        meaning: "The resolver file that the kubelet hands to pods does not exist on this node.",
        check: "Read `--resolv-conf` in /var/lib/kubelet/kubeadm-flags.env, or else `resolvConf` in config.yaml beside it.",
        fix(Safe): "Start systemd-resolved, or point the kubelet at a file that exists. Its flag `--resolv-conf` wins over `resolvConf`.",
        signs: &["resolv.conf: no such file & @cluster", "could not open resolv conf file"],
        stops_kubeadm: true,
    }
    COREDNS_FORWARD_LOOP {
        meaning: "CoreDNS forwards queries to itself, through a loopback nameserver.",
        check: "The file named by the kubelet's `--resolv-conf` or `resolvConf` has a 127.x address.",
        fix(Safe): "Put real nameservers in the kubelet's resolver file, or point its `--resolv-conf` at one that has them. Then restart the kubelet and CoreDNS.",
        signs: &["plugin/loop & detected | more than twice", "forwarding loop detected"],
    }
    COREFILE_INVALID {
        meaning: "CoreDNS rejects its Corefile: there is a typo, or a plugin that this version lacks.",
        check: "Its log names the line. Read `kubectl -n kube-system get configmap coredns -o yaml`.",
        fix(Disruptive): "Correct the ConfigMap and restart CoreDNS.",
        signs: &[
            "corefile: & error during parsing | syntax error | unknown directive | unknown property | wrong argument count",
            "corefile changed but reload failed | corefile parse failed",
            "plugin/forward: not an ip address or file",
        ],
    }
    DNS_UPSTREAM_UNREACHABLE {
        meaning: "CoreDNS gets no answer from the nameserver that it forwards to.",
        check: "Ask that nameserver from the node, with `dig @ADDRESS`.",
        fix(Safe): "Give the nodes a nameserver that they can reach, and restart CoreDNS.",
    }
}

rules! {
    Member Node resolver => RESOLV_CONF_MISSING COREDNS_FORWARD_LOOP;
}

fn resolver(cx: &RuleContext, machine: &Machine) -> Option<Report> {
    let (name, config) = (machine.name, cx.observe(machine, Probe::KubeletConfig)?);
    if let Some(path) = tagged(config, "missing").next() {
        let summary = format!("The kubelet on {name} gives pods {path}, which does not exist.");
        let create = rerun(name, Risk::Safe, &[step::RESOLVER], "Create it, with no nameserver");
        let create = create.into_iter().filter(|_| machine.is_ours && path == "/etc/resolv.conf");
        return Some(machine.report(RESOLV_CONF_MISSING, summary).offering(create));
    }
    let loopback = tagged(config, "nameserver").find(|server| server.starts_with("127."))?;
    let log = cx.log(cx.observe(machine, Probe::PodLog { pod: "coredns".into() })?);
    let seen = log.reports().into_iter().find(|report| report.id == COREDNS_FORWARD_LOOP);
    let summary =
        format!("Pods on {name} get a loopback nameserver, so CoreDNS there would ask itself.");
    let report =
        machine.report(COREDNS_FORWARD_LOOP, summary).quoting([format!("nameserver {loopback}")]);
    Some(report.error_if(seen.is_some()).quoting(seen.into_iter().flat_map(|seen| seen.evidence)))
}
