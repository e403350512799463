//! Operations on a built cluster.

mod data_dirs;
mod minors;
mod mishaps;
mod patch_night;
mod upkeep;
pub mod workload;
pub mod writer;
mod year;

use anyhow::{Result, ensure};
use kubewright_lab::{Node, paths};

use crate::expect;

pub fn cluster_file() -> Result<String> {
    Ok(std::fs::read_to_string(paths::work().join("cluster.yaml"))?)
}

pub fn etcd_members(on: Node) -> Result<Vec<String>> {
    let pki = "/etc/kubernetes/pki/etcd";
    let list = on.sh(&format!(
        "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system exec etcd-{on} -- etcdctl \
         --cacert {pki}/ca.crt --cert {pki}/peer.crt --key {pki}/peer.key member list"
    ))?;
    let mut names: Vec<String> =
        list.lines().filter_map(|line| Some(line.split(", ").nth(2)?.to_owned())).collect();
    names.sort();
    Ok(names)
}

/// Fails if the node shows any trace of a cluster.
pub fn check_is_clean(node: Node) -> Result<()> {
    let left = node.try_sh(&format!(
        "set +e; ps -o pid,args -C etcd,kube-apiserver,kube-proxy,coredns,keepalived --no-headers
         find /etc/kubernetes /var/lib/etcd /etc/cni/net.d /root/.kube/config -type f
         ip -o address show to {}; ip route show root 10.244.0.0/16; apt-mark showhold
         iptables-save | grep -e KUBE- -e CNI- -e kubewright",
        kubewright_lab::VIP
    ))?;
    ensure!(left.stdout.is_empty(), "{node} still has:\n{}", left.stdout);
    Ok(())
}
