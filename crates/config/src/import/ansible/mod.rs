//! Ansible inventories, with the conventions of kubespray, kubeasz and the kubeadm playbook.

mod ini;
mod inventory;
mod settings;
mod vars;

use std::collections::BTreeSet;

pub(super) use ini::is_ini;
pub(super) use inventory::is_yaml_inventory;
use inventory::{Host, Inventory};
use kubewright_model::Role;
use vars::{Scope, VarFiles};

use super::{
    found::{Found, Surroundings},
    ranges, words,
};
use crate::{NodeDraft, Problem, SshDraft, problem::quoted, yaml::Yaml};

const PASSWORDS: [&str; 7] = [
    "ansible_password",
    "ansible_ssh_pass",
    "ansible_ssh_password",
    "ansible_become_pass",
    "ansible_become_password",
    "ansible_sudo_pass",
    "ansible_su_pass",
];

pub(super) fn read_ini(text: &str, surroundings: &Surroundings<'_>) -> Result<Found, Vec<Problem>> {
    nodes(ini::read(text)?, surroundings)
}

pub(super) fn read_yaml(
    document: &Yaml,
    surroundings: &Surroundings<'_>,
) -> Result<Found, Vec<Problem>> {
    nodes(Inventory::from_yaml(document)?, surroundings)
}

fn nodes(mut inventory: Inventory, surroundings: &Surroundings<'_>) -> Result<Found, Vec<Problem>> {
    let mut found = Found { notes: std::mem::take(&mut inventory.notes), ..Found::default() };
    found
        .notes
        .extend(inventory.groups.values().flat_map(|group| inventory::miscased(&group.vars)));
    let files = VarFiles::read(&inventory, surroundings, &mut found.notes)?;
    let memberships = inventory.memberships()?;
    let is_cluster =
        |group: &&str| ["k8scluster", "kubernetes", "k8s"].contains(&words::folded(group).as_str());
    let populated: BTreeSet<&str> = memberships.iter().flatten().copied().collect();
    // With no group of control planes, one called `nodes` is the whole cluster.
    let has_roles =
        populated.iter().any(|group| words::role_named(group) == Some(Role::ControlPlane));
    let is_selective = has_roles || populated.iter().any(is_cluster);
    let mut bastion = String::new();
    let mut leader = None;
    for (host, groups) in inventory.hosts.iter().zip(&memberships) {
        let scope = Scope::new(&inventory, &files, host, groups);
        let roles: Vec<Role> = groups.iter().filter_map(|group| words::role_named(group)).collect();
        let role = [Role::ControlPlane, Role::Worker]
            .into_iter()
            .find(|role| has_roles && roles.contains(role));
        let is_member = !roles.is_empty() || groups.iter().any(is_cluster);
        let name = quoted(&host.name);
        if !is_member && (host.name == "bastion" || groups.contains(&"bastion")) {
            bastion = hop(&node(host, &scope, &mut found));
            found.note(host.line, format!("took {name} for the jump host, not a node"));
        } else if host.name == "localhost" {
            found.note(host.line, "left out localhost, where Ansible itself runs");
        } else if is_selective && !is_member {
            let why = if groups.contains(&"etcd") {
                "etcd runs on the control planes"
            } else {
                "it is in no group of the cluster"
            };
            found.warn(host.line, format!("left out {name}, as {why}"));
        } else {
            let mut node = node(host, &scope, &mut found);
            node.role = role.map(|role| role.to_string()).unwrap_or_default();
            found.add(host.line, node)?;
            let leads =
                role.or_else(|| words::role_suggested_by(&host.name)) == Some(Role::ControlPlane);
            if leader.as_ref().is_none_or(|(led, _)| leads && !led) {
                leader = Some((leads, scope));
            }
        }
    }
    for row in found.rows.iter_mut().filter(|row| row.node.ssh.proxy_jump.is_empty()) {
        row.node.ssh.proxy_jump.clone_from(&bastion);
    }
    if let Some((_, scope)) = leader {
        settings::carry_over(&scope, files.playbook_folder.as_deref(), &mut found);
    }
    let third_master = found.rows.iter().filter(|row| row.node.name.contains("master")).nth(2);
    if let Some(line) =
        third_master.filter(|_| !has_roles && surroundings.playbook.is_some()).map(|row| row.line)
    {
        found.warn(
            line,
            "every host with master in its name becomes a control plane, \
            though a playbook may use only two",
        );
    }
    let mut seen = BTreeSet::new();
    found.notes.retain(|note| seen.insert((note.line, note.message.clone())));
    Ok(found)
}

fn node(host: &Host, scope: &Scope<'_>, found: &mut Found) -> NodeDraft {
    if PASSWORDS.iter().any(|name| scope.get(name).is_some()) {
        found.leave_out_password();
    }
    const ADDRESS: [&str; 2] = ["ansible_ssh_host", "ansible_host"];
    // Falling back on the host's name could reach another machine.
    if ADDRESS.iter().any(|name| scope.get(name).is_some())
        && scope.text(&ADDRESS, &mut Vec::new()).is_empty()
    {
        let message = format!(
            "the ansible_host of {} is empty, or a template that needs Ansible; write it out",
            quoted(&host.name)
        );
        found.notes.push(Problem::error("", message).at(host.line));
    }
    let mut text = |names: &[&str]| scope.text(names, &mut found.notes);
    let or_host = |text: String, usable: bool| {
        if text.is_empty() && usable { host.name.clone() } else { text }
    };
    let mut node = NodeDraft {
        name: or_host(text(&["k8s_nodename"]), !ranges::is_address(&host.name)),
        address: or_host(text(&ADDRESS), true),
        cluster_address: text(&["ip"]),
        ssh: SshDraft {
            user: text(&["ansible_ssh_user", "ansible_user"]),
            port: text(&["ansible_ssh_port", "ansible_port"]),
            identity_file: text(&[
                "ansible_ssh_private_key_file",
                "ansible_private_key_file",
                "controller_ssh_key",
            ]),
            become_method: text(&["ansible_become_method"]),
            ..SshDraft::default()
        },
        ..NodeDraft::default()
    };
    let options = [text(&["ansible_ssh_common_args"]), text(&["ansible_ssh_extra_args"])].join(" ");
    node.ssh.proxy_jump = jump_host(&options, &mut found.notes);
    for label in scope.get("node_labels").map_or(&[][..], Yaml::entries) {
        node.labels.extend(
            scope
                .render("node_labels", &label.value, &mut found.notes)
                .map(|value| (label.key.clone(), value)),
        );
    }
    node.taints = scope.list("node_taints", &mut found.notes);
    node
}

fn hop(NodeDraft { address, ssh, .. }: &NodeDraft) -> String {
    let user = if ssh.user.is_empty() { String::new() } else { format!("{}@", ssh.user) };
    let port = if ssh.port.is_empty() { String::new() } else { format!(":{}", ssh.port) };
    if address.contains(':') {
        format!("{user}[{address}]{port}")
    } else {
        format!("{user}{address}{port}")
    }
}

/// The jump host among ssh's options, which are otherwise left to `~/.ssh/config`.
fn jump_host(options: &str, notes: &mut Vec<Problem>) -> String {
    let words = shlex::split(options).unwrap_or_else(|| vec![options.to_owned()]);
    let mut words = words
        .iter()
        .map(|word| word.strip_prefix("-o").unwrap_or(word))
        .filter(|word| !word.is_empty());
    let mut jump = String::new();
    while let Some(word) = words.next() {
        let (option, value) = word.split_once(['=', ' ']).unwrap_or((word, ""));
        let command: Vec<&str> =
            value.split_whitespace().filter(|word| !["-q", "-W", "%h:%p"].contains(word)).collect();
        match (option.to_lowercase().as_str(), &command[..]) {
            ("-j", _) => words.next().unwrap_or_default().clone_into(&mut jump),
            ("proxyjump", [host]) | ("proxycommand", ["ssh", host]) => {
                (*host).clone_into(&mut jump)
            }
            ("stricthostkeychecking" | "userknownhostsfile", _) => {
                notes.push(Problem::info(
                    "ssh",
                    "options that turn off host key checks are not copied",
                ));
            }
            _ => notes.push(Problem::warning(
                "ssh",
                "only a jump host is copied from ssh options; use ~/.ssh/config",
            )),
        }
    }
    jump
}
