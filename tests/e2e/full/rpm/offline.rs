//! Control planes with no way out, from a bundle that `bundle build` made and from a folder made by hand.

use std::process::Command;

use anyhow::{Result, ensure};
use kubewright_lab::{
    BUSYBOX_IMAGE, Node, Options, Os, REGISTRY, Run, docker_rpm_url,
    harness::{Scenario, Snapshot},
    paths,
};

use crate::{
    APPLY, build, check_plan_is_empty, check_untouched, cluster, expect, firewall,
    full::bundle::expect_blocked, scenario,
};

const OWN_RULE: &str =
    "'rule family=ipv4 source address=198.51.100.0/24 port port=16443 protocol=tcp accept'";

#[test]
#[ignore = "needs the lab"]
fn highly_available_behind_firewalld_until_reset() -> Result<()> {
    scenario(Options { os: Os::El9, workers: 0, ..Options::default() }, |lab| {
        a_missing_dependency_is_named(lab)?;
        build_the_bundle(lab)?;
        build(lab)?;

        let before = Snapshot::take(&lab.nodes())?;
        check_plan_is_empty(lab)?;
        lab.stage("a second apply changes and restarts nothing, and the doctor is content");
        lab.kubewright(APPLY)?;
        lab.kubewright(&["doctor"])?;
        check_untouched(&before, |_| false)?;

        lab.stage("firewalld is on, and the cluster survives its reload");
        for node in lab.nodes() {
            node.sh("firewall-cmd --state && firewall-cmd --reload")?;
            node.sh("firewall-cmd --zone=kubewright --query-service=ssh")?;
        }
        cluster::wait_until_healthy(lab)?;
        let rule =
            format!("firewall-cmd --permanent --add-rich-rule {OWN_RULE} && firewall-cmd --reload");
        an_unsaved_rule_for_pods_is_not_lost(lab, &rule)?;
        firewall::check_allow_lists_hold(lab, &[(Node::Master(1), &rule)])?;
        pods_of_one_node_are_cut_off(lab)?;
        reset(lab)
    })
}

fn an_unsaved_rule_for_pods_is_not_lost(lab: &Scenario, change: &str) -> Result<()> {
    lab.stage("apply does not reload firewalld over an unsaved rule in the pods' zone");
    let node = Node::Master(1);
    node.sh(&format!("{change} && firewall-cmd --zone=kubewright --add-port=9100/tcp"))?;
    expect(lab, APPLY, 1, "differ from its permanent ones")?;
    node.sh("firewall-cmd --zone=kubewright --query-port=9100/tcp").map(drop)
}

fn pods_of_one_node_are_cut_off(lab: &Scenario) -> Result<()> {
    lab.stage(
        "without the pods' zone, the doctor names the node whose pods do not reach each other",
    );
    let (node, zone) = (Node::Master(2), "firewall-cmd --zone=kubewright");
    node.sh(&format!("{zone} --remove-source=$({zone} --list-sources)"))?;
    expect(lab, &["doctor"], 3, "Two pods on master2 do not reach each other")?;
    node.sh("firewall-cmd --reload").map(drop)
}

fn a_missing_dependency_is_named(lab: &Scenario) -> Result<()> {
    lab.stage("a folder that lacks a dependency is refused before any change");
    lab.use_hand_made_folder()?;
    let spoil = "cd assets/offline/rpms-*; rm container-selinux-*.rpm; createrepo_c --quiet .";
    Command::new("sh").args(["-ec", spoil]).current_dir(paths::work()).checked()?;
    let before = Snapshot::take(&lab.nodes())?;
    let words =
        ["repo-missing-dependency", "container-selinux, which containerd.io needs", "--os rocky-9"];
    expect_blocked(lab, &words)?;
    expect(lab, APPLY, 3, "[repo-missing-dependency]")?;
    check_untouched(&before, |_| false)
}

fn build_the_bundle(lab: &Scenario) -> Result<()> {
    lab.stage("bundle build --os rocky-9");
    let mut file = lab.cluster_file();
    file.rest = vec!["bundle: one-file.tar".into()];
    lab.save(&file)?;
    let (_servers, mut flags) = lab.serve_sources()?;
    let key = lab
        .jump("curl")
        .args(["--silent", "--fail", &format!("{}/gpg", docker_rpm_url())])
        .checked()?;
    lab.write("docker.asc", &key)?;
    flags.push(format!("--containerd-repository={}", docker_rpm_url()));
    flags.extend(
        ["registry.k8s.io", "lab.invalid"]
            .map(|host| format!("--registry-mirror={host}=http://{REGISTRY}")),
    );
    let words = [
        "bundle",
        "build",
        "--os=rocky-9",
        "--containerd-key=docker.asc",
        "--image",
        BUSYBOX_IMAGE,
    ];
    lab.kubewright(&Vec::from_iter(words.into_iter().chain(flags.iter().map(String::as_str))))
        .map(drop)
}

fn reset(lab: &Scenario) -> Result<()> {
    lab.stage("reset takes away the cluster, the holds and the firewall's openings");
    lab.kubewright(&["reset", "--all", "--yes"])?;
    Node::Master(1).sh(&format!("firewall-cmd --permanent --query-rich-rule {OWN_RULE}"))?;
    Node::Master(1).sh(&format!("firewall-cmd --permanent --remove-rich-rule {OWN_RULE}"))?;
    for node in lab.nodes() {
        let left = node.try_sh(
            "set +e
             pgrep -l 'kube-|etcd|keepalived|haproxy'
             ls /etc/kubernetes/manifests /usr/libexec/keepalived | grep -E 'yaml|check-'
             grep exclude /etc/dnf/dnf.conf
             firewall-cmd --permanent --list-all-zones | grep -E '6443|10250|192[.]0[.]2[.]|10[.]244[.]|kubewright'",
        )?;
        ensure!(left.stdout.trim().is_empty(), "{node} still has:\n{}", left.stdout);
        node.sh("firewall-cmd --state")?;
    }
    Ok(())
}
