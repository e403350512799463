//! The cluster files of KubeKey and k0sctl.

use std::collections::{BTreeSet, HashSet};

use kubewright_model::Role;

use super::{found::Found, ranges, words};
use crate::{NodeDraft, Problem, SshDraft, problem::quoted, yaml::Yaml};

/// None when the document is neither.
pub(super) fn read(document: &Yaml) -> Option<Result<Found, Problem>> {
    let spec = if document.get("spec").is_null() { document } else { document.get("spec") };
    let hosts = spec.get("hosts").items();
    hosts.iter().find(|host| !host.entries().is_empty())?;
    let mut found = Found::default();
    found.settings.name = text(document, "metadata.name");
    let is_k0sctl = document.get("apiVersion").text().starts_with("k0sctl")
        || hosts.iter().any(|host| !host.get("ssh").is_null() || !host.get("openSSH").is_null());
    let outcome = if is_k0sctl { k0sctl(spec, &mut found) } else { kubekey(spec, &mut found) };
    found.note(
        document.line,
        "took the hosts, version and network; any other setting in this file is not copied",
    );
    Some(outcome.map(|()| found))
}

fn text(parent: &Yaml, keys: &str) -> String {
    parent.get(keys).text().to_owned()
}

fn kubekey(spec: &Yaml, found: &mut Found) -> Result<(), Problem> {
    let hosts = spec.get("hosts").items();
    let known: HashSet<&str> = hosts.iter().map(|host| host.get("name").text()).collect();
    let (mut control_planes, mut workers) = (BTreeSet::new(), BTreeSet::new());
    for group in spec.get("roleGroups").entries() {
        let members = match words::role_named(&group.key) {
            Some(Role::ControlPlane) => &mut control_planes,
            Some(Role::Worker) => &mut workers,
            None => continue,
        };
        for pattern in group.value.items() {
            let refuse = |name: &str, cause: &str| {
                Problem::error("", format!("{} {cause}", quoted(name))).at(pattern.line)
            };
            for name in
                ranges::expand(pattern.text()).map_err(|cause| refuse(pattern.text(), &cause))?
            {
                if !known.contains(name.as_str()) {
                    return Err(refuse(&name, "has a role but is not among the hosts"));
                }
                members.insert(name);
            }
        }
    }
    for host in hosts {
        let name = text(host, "name");
        let role = match (control_planes.contains(&name), workers.contains(&name)) {
            (true, _) => Role::ControlPlane.to_string(),
            (_, true) => Role::Worker.to_string(),
            _ if control_planes.is_empty() && workers.is_empty() => text(host, "role"),
            _ => {
                found.warn(
                    host.line,
                    format!(
                        "left out {}, which is neither a control plane nor a worker",
                        quoted(&name)
                    ),
                );
                continue;
            }
        };
        if !host.get("password").is_null() {
            found.leave_out_password();
        }
        if !host.get("privateKey").is_null() {
            found.warn(
                host.line,
                "a private key is not copied; give the path of its file as ssh.identityFile",
            );
        }
        // A dual-stack host lists its IPv6 address second.
        let internal =
            host.get("internalAddress").text().split(',').next().unwrap_or_default().to_owned();
        let node = NodeDraft {
            name,
            address: Some(text(host, "address"))
                .filter(|address| !address.is_empty())
                .unwrap_or_else(|| internal.clone()),
            role,
            cluster_address: internal,
            labels: host
                .get("labels")
                .entries()
                .iter()
                .map(|label| (label.key.clone(), label.value.text().to_owned()))
                .collect(),
            ssh: login(host, "privateKeyPath"),
            ..NodeDraft::default()
        };
        found.add(host.line, node)?;
    }
    let settings = &mut found.settings;
    settings.kubernetes.version = version(spec.get("kubernetes.version"));
    settings.network.domain = text(spec, "kubernetes.clusterName");
    settings.network.proxy_mode = text(spec, "kubernetes.proxyMode");
    settings.network.pod_subnet = text(spec, "network.kubePodsCIDR");
    settings.network.service_subnet = text(spec, "network.kubeServiceCIDR");
    let balancer = spec.get("controlPlaneEndpoint");
    match balancer.get("internalLoadbalancer").text() {
        "kube-vip" => settings.vip.address = text(balancer, "address"),
        _ => settings.endpoint = with_port(balancer),
    }
    found.choose_cni(spec.get("network.plugin").text());
    Ok(())
}

fn k0sctl(spec: &Yaml, found: &mut Found) -> Result<(), Problem> {
    for host in spec.get("hosts").items() {
        let ssh = if host.get("ssh").is_null() { host.get("openSSH") } else { host.get("ssh") };
        if ssh.is_null() {
            found.warn(host.line, "left out a host that is not reached by SSH");
            continue;
        }
        let role = match host.get("role").text() {
            "single" => Role::ControlPlane.to_string(),
            written => words::role_listed(written)
                .map_or_else(|| written.to_owned(), |role| role.to_string()),
        };
        let bastion = ssh.get("bastion");
        let proxy_jump = match bastion.get("user").text() {
            "" => with_port(bastion),
            user => format!("{user}@{}", with_port(bastion)),
        };
        if !bastion.get("keyPath").is_null() {
            found.warn(bastion.line, "the bastion's key is not copied; name it in ~/.ssh/config");
        }
        let node = NodeDraft {
            name: text(host, "hostname"),
            address: text(ssh, "address"),
            role,
            cluster_address: text(host, "privateAddress"),
            interface: text(host, "privateInterface"),
            ssh: SshDraft { proxy_jump, ..login(ssh, "keyPath") },
            ..NodeDraft::default()
        };
        found.add(host.line, node)?;
    }
    let (k0s, settings) = (spec.get("k0s.config.spec"), &mut found.settings);
    settings.kubernetes.version = version(spec.get("k0s.version"));
    settings.endpoint = text(k0s, "api.externalAddress");
    settings.network.pod_subnet = text(k0s, "network.podCIDR");
    settings.network.service_subnet = text(k0s, "network.serviceCIDR");
    settings.network.domain = text(k0s, "network.clusterDomain");
    found.choose_cni(k0s.get("network.provider").text());
    Ok(())
}

/// Both installers log in as root unless told otherwise.
fn login(host: &Yaml, key_path: &str) -> SshDraft {
    let user =
        Some(text(host, "user")).filter(|user| !user.is_empty()).unwrap_or_else(|| "root".into());
    SshDraft {
        user,
        port: text(host, "port"),
        identity_file: text(host, key_path),
        ..SshDraft::default()
    }
}

/// Without the `v`, or the `+k0s.0` of a build.
fn version(written: &Yaml) -> String {
    written.text().trim_start_matches('v').split('+').next().unwrap_or_default().to_owned()
}

/// The `address` and `port` of a mapping, as one.
pub(super) fn with_port(server: &Yaml) -> String {
    match (server.get("address").text(), server.get("port").text()) {
        (address @ "", _) | (address, "") => address.to_owned(),
        (address, port) if address.contains(':') => format!("[{address}]:{port}"),
        (address, port) => format!("{address}:{port}"),
    }
}
