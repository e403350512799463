//! Two clusters of one name, whose nodes have the same names too.

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node::{Master, Worker},
    Options,
    harness::{Scenario, Snapshot},
    paths,
};

use super::{kept, on_jump, refuses};
use crate::{
    APPLY, check_untouched, expect, full::lifecycle::check_is_clean, kubectl::kubectl, scenario,
};

const COMMANDS: [&str; 9] = [
    "reset --all",
    "reset worker1",
    "restore first.backup",
    "node remove worker1",
    "node remove master2",
    "upgrade",
    "certs renew",
    "backup",
    "apply",
];

#[test]
#[ignore = "needs the lab"]
fn no_command_touches_the_other_cluster() -> Result<()> {
    scenario(Options::default(), |lab| {
        let mut file = lab.cluster_file();
        file.nodes.retain(|node| *node != Master(3));
        let first = file.to_string();
        (file.nodes, file.vip, file.rest) =
            (vec![Master(3)], false, vec!["bundle: ../assets/offline".into()]);
        let second = file.to_string().replace("master3", "master2");
        lab.write("cluster.yaml", &first)?;
        lab.write("second/cluster.yaml", &second)?;
        lab.stage("both clusters are built");
        lab.kubewright(APPLY)?;
        lab.kubewright(&[APPLY, &["-f", "second/cluster.yaml"]].concat())?;
        lab.kubewright(&["backup", "--output", "first.backup"])?;

        one_address_is_wrong(lab, &first, &second)?;
        a_record_is_too_new(lab)?;
        both_are_deleted(lab)
    })
}

fn one_address_is_wrong(lab: &Scenario, first: &str, second: &str) -> Result<()> {
    let (own, other) = (Master(2).address().to_string(), Master(3).address().to_string());
    lab.stage("one address in the first file is the other cluster's control plane");
    lab.write("cluster.yaml", &first.replace(&own, &other))?;
    refuses(lab, &COMMANDS, "belongs to another cluster")?;
    refuses(lab, &["kubeconfig", "join-command", "status"], "belongs to another cluster")?;

    lab.stage("no remedy runs either, even on a jump host that has never seen the cluster");
    std::fs::remove_file(paths::work().join(".kubewright/lab.identity.json"))?;
    Worker(1).sh("systemctl stop kubelet")?;
    let fixes = [
        "doctor --fix",
        "doctor --fix=cluster-ca-changed@master2,service-stopped@worker1",
        "reset --all",
    ];
    refuses(lab, &fixes, "belongs to another cluster")?;
    Worker(1).sh("systemctl start kubelet")?;
    lab.write("cluster.yaml", first)?;

    lab.stage("the only address in the second file is the first cluster's");
    lab.write("second/cluster.yaml", &second.replace(&other, &own))?;
    let commands = ["reset --all", "certs renew", "upgrade", "apply"]
        .map(|it| format!("{it} -f second/cluster.yaml"));
    refuses(lab, &commands.each_ref().map(String::as_str), "belongs to another cluster")?;
    lab.write("second/cluster.yaml", second)
}

fn a_record_is_too_new(lab: &Scenario) -> Result<()> {
    lab.stage("every command refuses a record that a newer kubewright wrote");
    let record = "/var/lib/kubewright/node.json";
    Master(2).sh(&format!("cp {record} /root/record; echo '{{\"version\": 2}}' >{record}"))?;
    refuses(lab, &COMMANDS, "a newer kubewright")?;
    Master(2).sh(&format!("cp /root/record {record}")).map(drop)
}

fn both_are_deleted(lab: &Scenario) -> Result<()> {
    lab.stage("reset with no node is a usage error");
    let before = Snapshot::take(&lab.nodes())?;
    expect(lab, &["reset", "--yes"], 2, "required")?;
    check_untouched(&before, |_| false)?;

    lab.stage("reset --all takes a backup, from which the cluster comes back");
    kubectl(lab, "create secret generic precious")?;
    let before = Snapshot::take(&[Master(3)])?;
    expect(lab, &["reset", "--all", "--yes"], 0, "Its last backup is")?;
    [Master(1), Master(2), Worker(1)].into_iter().try_for_each(check_is_clean)?;
    lab.kubewright(&["restore", &kept(".", "before-reset")?.to_string_lossy(), "--yes"])?;
    kubectl(lab, "get secret precious")?;
    lab.kubewright(&["status"])?;
    check_untouched(&before, |_| false)?;

    lab.stage("where etcd is down, its files are kept instead");
    Master(3)
        .sh("mv /etc/kubernetes/manifests/etcd.yaml /root; while ps -C etcd; do sleep 1; done")?;
    let reset = ["reset", "--all", "--yes", "-f", "second/cluster.yaml"];
    expect(lab, &reset, 0, "etcd data and PKI are in")?;
    check_is_clean(Master(3))?;
    let listed = on_jump(lab, &format!("tar -tzf {}", kept("second", "master2-files")?.display()))?;
    ensure!(listed.contains("etcd/member/snap/db") && listed.contains("pki/ca.key"), "{listed}");
    Ok(())
}
