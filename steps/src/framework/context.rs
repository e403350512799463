//! What a step is given: its node, the rest of the run, and a reporter.

use std::{net::Ipv4Addr, time::Duration};

use kubewright_engine::Reporter;
use kubewright_model::{
    Cluster, Facts, Failure, Interface, Node, Platform, Severity, failure, ids::finding,
};
use kubewright_node::{
    COMPLETED, Machine, Script,
    api::KUBELET_CONF,
    packages::{Packages, manager_of},
};
use serde_json::json;

use super::{outcome::Outcome, run_context::RunContext, wait};

pub(crate) struct Context<'a> {
    pub(crate) run_cx: &'a RunContext,
    pub(crate) cluster: &'a Cluster,
    pub(crate) node: &'a Node,
    /// As surveyed at the start of the run.
    pub(crate) facts: &'a Facts,
    pub(crate) machine: &'a Machine,
    pub(crate) reporter: &'a Reporter,
}

impl<'a> Context<'a> {
    pub(crate) fn new(run_cx: &'a RunContext, name: &str, reporter: &'a Reporter) -> Outcome<Self> {
        let (Some(node), Some(facts)) =
            (run_cx.cluster.machine(name), run_cx.survey.facts_of(name))
        else {
            return Err(failure!("{name} has not been surveyed"));
        };
        Ok(Self {
            run_cx,
            cluster: &run_cx.cluster,
            node,
            facts,
            machine: run_cx.machine(name)?,
            reporter,
        })
    }

    pub(crate) fn platform(&self) -> &'static Platform {
        Platform::nearest(&self.facts.os)
    }

    pub(crate) fn packages(&self) -> Packages<'a> {
        Packages { machine: self.machine, manager: manager_of(self.platform()) }
    }

    pub(crate) fn address(&self) -> Outcome<Ipv4Addr> {
        self.run_cx.address(self.node)
    }

    /// The interface that holds the node's cluster address.
    pub(crate) fn interface(&self) -> Outcome<&Interface> {
        let address = self.address()?;
        let missing = || {
            failure!("no interface holds {address}").caused_by(finding::ADVERTISE_ADDRESS_NOT_LOCAL)
        };
        self.facts.interface_holding(address).ok_or_else(missing)
    }

    pub(crate) fn is_acting(&self) -> bool {
        self.run_cx.acting().is_ok_and(|acting| acting.name == self.node.name)
    }

    pub(crate) fn is_balancer(&self) -> bool {
        self.node.is_control_plane() && self.cluster.vip.is_some()
    }

    /// Whether kubewright may reset the node.
    pub(crate) fn is_managed(&self) -> bool {
        self.run_cx.survey.membership.is_managed(&self.node.name)
    }

    pub(crate) fn require_managed(&self) -> Outcome {
        let (node, cluster) = (&self.node.name, &self.cluster.name);
        let message =
            format!("kubewright did not build {node} into {cluster}, so it was left alone");
        self.is_managed()
            .then_some(())
            .ok_or_else(|| Failure::new(message).caused_by(finding::FOREIGN_CLUSTER))
    }

    /// Whether the node's init or join has succeeded by now.
    pub(crate) async fn has_joined(&self) -> Outcome<bool> {
        let script =
            Script::new(r#"[ -e "$1" ] && { [ -e "$2" ] || [ -d /var/lib/etcd/member ]; }"#);
        // A member that something else built has no marker until it is claimed.
        let is_recognised = self.facts.record.is_none() && self.facts.kube.completed;
        let marker = if is_recognised { KUBELET_CONF } else { COMPLETED };
        self.machine.test(script.arg(marker).arg(KUBELET_CONF)).await
    }

    /// Passes a command's output on to the admin.
    pub(crate) fn echo(&self) -> impl Fn(&str) + Send + Sync {
        |line| self.reporter.output(line)
    }

    pub(crate) async fn run(&self, script: Script) -> Outcome {
        self.machine.run(script, &self.echo()).await
    }

    /// A kubectl command that is safe to repeat. It is, while the API pauses for a control plane that comes or goes.
    pub(crate) async fn kubectl(&self, words: &[&str], input: &str) -> Outcome {
        let api = self.run_cx.api()?;
        let send = || async { api.run(words, input, &self.echo()).await.map(|()| None) };
        self.wait("the API", Duration::from_secs(90), send).await
    }

    /// Replaces one entry of a ConfigMap in kube-system.
    pub(crate) async fn set_config(&self, map: &str, key: &str, text: &str) -> Outcome {
        let patch = json!({ "data": { key: text } }).to_string();
        let words = ["patch", "--namespace=kube-system", "configmap", map];
        let words = [&words[..], &["--type=merge", "--patch-file=/dev/stdin"]].concat();
        self.run_cx.api()?.run(&words, &patch, &self.echo()).await
    }

    pub(crate) fn remark(&self, severity: Severity, text: String) {
        if self.run_cx.first_mention(&text) {
            self.reporter.notice(severity, text);
        }
    }

    /// Asks until `problem` finds none. The limit stretches while this node is overloaded.
    pub(crate) async fn wait<F>(
        &self,
        goal: &str,
        limit: Duration,
        problem: impl Fn() -> F,
    ) -> Outcome
    where
        F: Future<Output = Outcome<Option<String>>>,
    {
        let overload = || async {
            let loadavg =
                self.machine.read(Script::command(["cat", "/proc/loadavg"])).await.ok()?;
            wait::overload(&loadavg, self.facts.cpus)
        };
        wait::until(goal, limit, problem, overload, self.echo()).await
    }
}
