//! The build, in order. The same table resumes it, repairs it and adds nodes to it.

use std::sync::Arc;

use kubewright_engine::{Lane, Reporter, Task};
use kubewright_model::Phase::*;

use crate::{
    framework::{
        check::Until,
        run_context::RunContext,
        table::{On::*, Row, Wait::*, plan, plan_for, row},
    },
    phases::{
        adopt, host, kubeadm, lb, network, quorum, repos, restore, runtime, salt, trust, verify,
    },
};

/// etcd admits one new member at a time.
const ETCD_JOIN: Lane = Lane { name: "etcd-join", width: 1, halts_on_failure: true };
const WORKER_JOIN: Lane = Lane { name: "worker-join", width: 20, halts_on_failure: false };
const UPLOAD: Lane = Lane { name: "upload", width: 8, halts_on_failure: false };

/// Everything waits for init, and nodes often share a host's disks and cores. So work that fits in the time that
/// init takes (a worker's packages, and the other nodes' images) lets the acting control plane go first.
#[rustfmt::skip]
pub(crate) fn table() -> Vec<Row> {
    let mut table = vec![
        row(SshTrust,   "claim",        All,           trust::Claim,        &[]),
    ];
    table.extend(adopt::rows());
    table.extend([
        row(SshTrust,   "login-key",    All,           trust::LoginKey,     &[Own("claim")]),
        row(SshTrust,   "node-key",     All,           trust::NodeKey,      &[Own("claim")]),
        row(SshTrust,   "root-keys",    All,           trust::RootKeys,     &[Own("login-key"), Own("node-key"), AfterAll("node-key")]),
        row(SshTrust,   "sshd",         All,           trust::Sshd,         &[Own("root-keys")]),
        row(SshTrust,   "ssh-config",   Acting,        trust::SshConfig,    &[Own("login-key")]),
        row(Host,       "salt-id",      All,           salt::MasterId,      &[Own("claim")]),
        row(Host,       "hosts",        All,           host::Hosts,         &[Own("salt-id"), Own("unfinished")]),
        row(Host,       "hostname",     All,           host::Hostname,      &[Own("hosts")]),
        row(Host,       "swap",         All,           host::Swap,          &[Own("hostname")]),
        row(Host,       "modules",      All,           host::Modules,       &[Own("swap")]),
        row(Host,       "sysctls",      All,           host::Sysctls,       &[Own("modules")]),
        row(Host,       "resolver",     All,           host::Resolver,      &[Own("sysctls")]),
        row(Host,       "routes",       All,           network::Routes,     &[Own("resolver")]),
        row(Repos,      "repos",        All,           repos::Sources,      &[Own("claim"), AfterActing("repos")]).lane(UPLOAD).interruptible(),
        row(Repos,      "archives",     All,           repos::Archives,     &[Own("repos"), AfterActing("archives")]).lane(UPLOAD).interruptible(),
        row(Repos,      "packages",     ControlPlanes, repos::Packages,     &[Own("repos"), Own("routes")]),
        row(Repos,      "packages",     Workers,       repos::Packages,     &[Own("repos"), Own("routes"), AfterActing("packages")]),
        row(Host,       "time",         All,           host::Time,          &[Own("packages")]),
        row(Containerd, "containerd",   All,           runtime::Containerd, &[Own("packages"), AfterAll("unfinished")]).rolling(),
        row(Containerd, "images",       All,           runtime::Images,     &[Own("containerd"), Own("time"), Own("archives"), AfterActing("images")]),
        row(Containerd, "pause",        All,           runtime::PauseKeeper, &[Own("images")]),
        row(Kubernetes, "kubelet",      All,           runtime::Kubelet,    &[Own("containerd")]),
        row(Lb,         "haproxy",      Balancers,     lb::Haproxy,         &[Own("packages")]).rolling(),
        row(Lb,         "keepalived",   Balancers,     lb::Keepalived,      &[Own("haproxy")]).rolling(),
        row(Lb,         "vip",          WithVip,       Until(lb::Vip),      &[OnActing("keepalived"), Own("keepalived")]),
        row(Init,       "init",         Acting,        kubeadm::Init,       &[Own("images"), Own("kubelet"), Own("vip"), AfterAll("vip")]),
        row(Join,       "etcd-room",    OtherPlanes,   quorum::RoomInEtcd,  &[OnActing("init")]),
        row(Join,       "join",         OtherPlanes,   kubeadm::Join,       &[Own("etcd-room"), OnActing("init"), Own("images"), Own("kubelet"), Own("vip")]).lane(ETCD_JOIN),
        row(Join,       "join",         Workers,       kubeadm::Join,       &[OnActing("init"), Own("images"), Own("kubelet"), Own("vip")]).lane(WORKER_JOIN),
        row(Init,       "kubeconfig",   Acting,        kubeadm::Kubeconfig, &[Own("init")]),
        row(Join,       "kubeconfig",   OtherPlanes,   kubeadm::Kubeconfig, &[Own("join")]),
        row(Network,    "labels",       All,           kubeadm::Labels,     &[Own("init"), Own("join")]),
        row(Network,    "coredns",      Acting,        network::CoreDns,    &[Own("init")]),
        row(Network,    "cni",          All,           network::Cni,        &[OnActing("coredns"), Own("labels")]),
        row(Network,    "pod-routes",   All,           network::PodRoutes,  &[Own("cni"), AfterActing("cni"), AfterAll("join")]),
        row(Verify,     "revoke",       Acting,        kubeadm::Revoke,     &[Own("init"), AfterAll("join")]),
        row(Verify,     "ready",        WithNetwork,   Until(verify::Ready), &[Own("pod-routes")]),
        row(Verify,     "etcd",         ControlPlanes, Until(verify::Etcd),  &[Own("pod-routes")]),
        row(Verify,     "api",          All,           Until(verify::Api),   &[Own("pod-routes"), AfterAll("keepalived")]),
        row(Verify,     "standby",      Balancers,     Until(lb::Standby),   &[Own("keepalived"), Own("pod-routes")]),
        row(Verify,     "restored",     ControlPlanes, restore::Forget,     &[Own("api")]),
        row(Verify,     "dns-spread",   Acting,        verify::DnsSpread,   &[Own("ready"), AfterAll("ready")]).interruptible(),
        row(Verify,     "pod-network",  Acting,        verify::PodNetwork,  &[Own("ready"), AfterAll("ready")]).interruptible(),
        row(Verify,     "dns",          WithNetwork,   Until(verify::Dns),   &[Own("ready"), AfterActing("dns-spread")]),
    ]);
    table.extend(adopt::later_rows());
    table.extend(salt::rows());
    table
}

/// The rows that another operation shares with the build.
pub(crate) fn rows(ids: &[&str]) -> Vec<Row> {
    table().into_iter().filter(|row| ids.contains(&row.id)).collect()
}

/// The steps that write files, on the named nodes. Inspecting them finds what has been edited.
pub fn file_tasks(run_cx: &Arc<RunContext>, nodes: &[&str], reporter: &Reporter) -> Vec<Task> {
    let ids = "root-keys sshd hosts hostname modules sysctls routes repos time containerd pause haproxy \
               keepalived kubeconfig cni pod-routes salt-master salt-minion";
    let table = rows(&Vec::from_iter(ids.split(' ')));
    plan_for(&table, run_cx, reporter, &|node| nodes.contains(&node.name.as_str()))
}

pub fn apply_tasks(run_cx: &Arc<RunContext>, reporter: &Reporter) -> Vec<Task> {
    plan(&table(), run_cx, reporter)
}

#[cfg(test)]
mod tests {
    use kubewright_model::TaskId;

    use super::*;
    use crate::framework::{run_context::fixture, table::lay_out};

    fn waits_of(layout: &[crate::framework::table::Slot], node: &str, step: &str) -> Vec<String> {
        let name = |id: &TaskId| format!("{}/{}", id.node, id.step);
        let slot = layout.iter().find(|slot| slot.id.node == node && slot.id.step == step).unwrap();
        slot.needs.iter().chain(&slot.follows).map(|index| name(&layout[*index].id)).collect()
    }

    #[test]
    fn every_wait_names_a_step_that_is_not_below_it() {
        let table = table();
        for (index, row) in table.iter().enumerate() {
            for wait in row.waits {
                assert!(
                    table[..=index].iter().any(|above| above.id == wait.step()),
                    "{} waits for {}",
                    row.id,
                    wait.step()
                );
            }
        }
    }

    #[test]
    fn exactly_one_node_inits_and_only_after_every_node_has_tried_the_vip() {
        let (cluster, survey) = fixture::fresh();
        let layout = lay_out(&table(), &cluster, &survey, &|_| true);
        assert_eq!(layout.iter().filter(|slot| slot.id.step == "init").count(), 1);
        assert!(waits_of(&layout, "master1", "init").contains(&"worker1/vip".to_owned()));
        assert_eq!(waits_of(&layout, "master2", "packages"), ["master2/repos", "master2/routes"]);
    }

    #[test]
    fn a_live_cluster_changes_the_vips_holder_last_and_a_newcomer_after_that() {
        let (cluster, mut survey) = fixture::fresh();
        for member in ["master1", "master2"] {
            survey.facts.get_mut(member).unwrap().kube.completed = true;
        }
        survey.facts.get_mut("master1").unwrap().interfaces[0]
            .addresses
            .push("192.0.2.58/24".parse().unwrap());
        let layout = lay_out(&table(), &cluster, &survey, &|_| true);
        assert_eq!(waits_of(&layout, "master2", "keepalived"), ["master2/haproxy"]);
        assert_eq!(
            waits_of(&layout, "master1", "keepalived"),
            ["master1/haproxy", "master2/keepalived"]
        );
        assert!(
            waits_of(&layout, "master3", "keepalived").contains(&"master1/keepalived".to_owned())
        );
    }
}
