//! Machines copied from one image that still share its identity.

use std::collections::HashMap;

use kubewright_model::{Action, Facts, NodeAction, Remedy, ids::finding};

use super::state::WizardState;
use crate::{context::Context, prelude::*};

pub struct Twin<'a> {
    pub node: &'a str,
    /// The one that keeps the identity.
    pub of: &'a str,
    machine_id: bool,
    host_key: bool,
    /// Not a copy at all, but one machine listed twice.
    pub same_machine: bool,
}

pub fn find(state: &WizardState) -> Vec<Twin<'_>> {
    let named = state.draft.nodes.iter().map(|node| node.name.as_str());
    let mut probed: Vec<(&str, &Facts)> =
        named.filter_map(|name| Some((name, state.probes.facts(name)?))).collect();
    // A node that is already in a cluster is the one to leave alone.
    probed.sort_by_key(|(_, facts)| !facts.kube.is_touched());
    let mut owners: HashMap<&str, (&str, &Facts)> = HashMap::new();
    let mut twins = Vec::new();
    for (node, facts) in probed {
        let [by_id, by_key] = [&facts.machine_id, &facts.login.host_key].map(|mark| {
            let owner = *owners.entry(mark).or_insert((node, facts));
            (!mark.is_empty() && owner.0 != node).then_some(owner)
        });
        if let Some((of, other)) = by_id.or(by_key) {
            let same_machine = !facts.interfaces.is_empty() && facts.interfaces == other.interfaces;
            twins.push(Twin {
                node,
                of,
                machine_id: by_id.is_some(),
                host_key: by_key.is_some(),
                same_machine,
            });
        }
    }
    twins
}

impl Twin<'_> {
    pub fn describe(&self, cx: &Context) -> String {
        let Self { node, of, .. } = self;
        if self.same_machine {
            return tr!(
                cx,
                "{node} and {of} are the same machine. Remove one.",
                "{node} 和 {of} 是同一台机器，请删除其一。"
            );
        }
        let shared = match (self.machine_id, self.host_key) {
            (true, true) => cx.t("machine-id and SSH host key", "machine-id 和 SSH 主机密钥"),
            (true, false) => "machine-id",
            (false, _) => cx.t("SSH host key", "SSH 主机密钥"),
        };
        tr!(
            cx,
            "{node} is a clone: it has the {shared} of {of}.",
            "{node} 是克隆机：其 {shared} 与 {of} 相同。"
        )
    }

    pub fn fix(&self, cx: &Context) -> Option<(Finding, Remedy)> {
        let node = self.node.to_owned();
        let mut details = vec![tr!(cx, "Write a new /etc/machine-id", "生成新的 /etc/machine-id")];
        if self.host_key {
            details.push(tr!(
                cx,
                "Make new SSH host keys, and trust them",
                "生成并信任新的 SSH 主机密钥"
            ));
        }
        let remedy = Remedy {
            id: "renew-identity".to_owned(),
            summary: tr!(cx, "Give {node} an identity of its own", "为 {node} 生成独立的标识"),
            risk: Risk::Disruptive,
            details,
            actions: vec![NodeAction {
                node: node.clone(),
                action: Action::RenewIdentity { host_keys: self.host_key },
            }],
        };
        let finding = Finding {
            id: finding::DUPLICATE_MACHINE_IDENTITY,
            node: Some(node),
            severity: Severity::Warning,
            summary: self.describe(cx),
            evidence: Vec::new(),
            caused_by: None,
            remedies: vec![remedy.clone()],
        };
        (!self.same_machine).then_some((finding, remedy))
    }
}
