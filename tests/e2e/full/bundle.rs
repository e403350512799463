//! A cluster from a bundle that `bundle build` made, and what preflight says of bundles that are not enough.

use std::fs;

use anyhow::{Context, Result, ensure};
use kubewright_lab::{
    BUSYBOX_IMAGE, JUMP_ADDRESS, Node, Options, REGISTRY, harness::Scenario, paths, wait_until,
};
use serde_json::Value;

use crate::{APPLY, check_plan_is_empty, cluster, kubectl::PATIENCE, scenario};

const MASTER: Node = Node::Master(1);
const WORKER: Node = Node::Worker(1);
const ALIYUN: &str = "registry.aliyuncs.com/google_containers";

/// The findings that block, one on each line.
fn preflight(lab: &Scenario) -> Result<String> {
    let output = lab.try_kubewright(&["preflight", "--json", "--accept-new-host-keys"])?;
    let report: Value = serde_json::from_str(&output.stdout).with_context(|| output.to_string())?;
    let findings = report["findings"].as_array().context("no findings")?;
    Ok(findings
        .iter()
        .filter(|finding| finding["severity"] == "error")
        .map(|finding| format!("{finding}\n"))
        .collect())
}

pub fn expect_blocked(lab: &Scenario, words: &[&str]) -> Result<()> {
    let found = preflight(lab)?;
    ensure!(
        found.lines().any(|finding| words.iter().all(|word| finding.contains(word))),
        "no error has all of {words:?}:\n{found}"
    );
    Ok(())
}

#[test]
#[ignore = "needs the lab"]
fn built_from_a_mirror_and_installed_without_it() -> Result<()> {
    scenario(Options { masters: 1, workers: 1, ..Options::default() }, |lab| {
        let refusals = check_what_preflight_refuses(lab);

        lab.stage("bundle build, from a cluster file with the playbook's image repository");
        let mut file = lab.cluster_file();
        file.kubernetes.push(format!("imageRepository: {ALIYUN}"));
        file.rest = vec!["bundle: one-file.tar".into()];
        lab.save(&file)?;
        let (servers, mut flags) = lab.serve_sources()?;
        flags.extend(
            ["registry.aliyuncs.com", "lab.invalid"]
                .map(|host| format!("--registry-mirror={host}=http://{REGISTRY}")),
        );
        let build =
            ["bundle", "build", "--os=debian-12", "--with-binary", "--image", BUSYBOX_IMAGE];
        lab.kubewright(
            &build.into_iter().chain(flags.iter().map(String::as_str)).collect::<Vec<_>>(),
        )?;
        drop(servers);
        lab.kubewright(&["bundle", "verify"])?;
        let listed = lab.kubewright(&["bundle", "list"])?;
        ensure!(listed.contains(&format!("image {ALIYUN}/coredns:v1.")), "it lists:\n{listed}");

        lab.stage("apply builds the cluster, with the mirror stopped");
        let capture = lab.capture()?;
        lab.kubewright(APPLY)?;
        let packets = capture.packets()?;
        cluster::check_built(lab)?;
        check_plan_is_empty(lab)?;

        lab.stage("nothing tried to fetch anything");
        // CoreDNS tests whether its upstream is itself, and then whether it is alive. Neither names a host.
        let is_coredns = |packet: &str| packet.contains(" HINFO? ") || packet.contains(" NS? . ");
        let attempts: Vec<_> = packets.iter().filter(|packet| !is_coredns(packet)).collect();
        eprintln!(
            "         {} packets, {} of them not CoreDNS's own tests",
            packets.len(),
            attempts.len()
        );
        ensure!(attempts.is_empty(), "{attempts:#?}");
        WORKER.try_sh(&format!(
            "set +e; bash -c ': <>/dev/tcp/{JUMP_ADDRESS}/80'; timeout 1 getent hosts seen.example"
        ))?;
        wait_until("the capture sees real attempts", PATIENCE, || {
            let seen = capture.packets()?.join("\n");
            ensure!(
                seen.contains(".80: Flags [S]") && seen.contains("seen.example"),
                "it has:\n{seen}"
            );
            Ok(())
        })?;

        check_the_worker_got_only_its_share()?;
        refusals
    })
}

fn check_the_worker_got_only_its_share() -> Result<()> {
    let images = |node: Node| node.sh("ctr -n k8s.io images list --quiet");
    let (on_master, on_worker) = (images(MASTER)?, images(WORKER)?);
    ensure!(on_master.contains(&format!("{ALIYUN}/etcd:")), "the master has:\n{on_master}");
    ensure!(
        on_worker.contains(&format!("{ALIYUN}/kube-proxy:")) && !on_worker.contains("etcd"),
        "the worker has:\n{on_worker}"
    );
    let received = |node: Node| {
        Ok::<u64, anyhow::Error>(
            node.sh("awk '$1 == \"eth0:\" { print $2 }' /proc/net/dev")?.trim().parse()?,
        )
    };
    let (by_master, by_worker) = (received(MASTER)?, received(WORKER)?);
    let whole = paths::work().join("one-file.tar").metadata()?.len();
    eprintln!(
        "         of {whole} bytes, the master received {by_master} and the worker {by_worker}"
    );
    ensure!(by_worker < by_master * 3 / 4 && by_master < whole);
    let left = WORKER.sh("find /var/lib/kubewright/bundle -type f -size +1M")?;
    ensure!(left.is_empty(), "the worker keeps:\n{left}");
    Ok(())
}

/// Goes on after a failed check, and leaves the nodes as they were.
fn check_what_preflight_refuses(lab: &Scenario) -> Result<()> {
    let mut results = Vec::new();
    lab.stage("preflight names images that are bundled under other names");
    let mut file = lab.cluster_file();
    file.kubernetes.push(format!("imageRepository: {REGISTRY}/elsewhere"));
    file.rest.push("packages: [nfs-common]".into());
    lab.save(&file)?;
    let coredns = format!("{REGISTRY}/elsewhere/coredns:v1.");
    results.push(expect_blocked(
        lab,
        &[
            "registry-unreachable",
            "worker1",
            &coredns,
            "registry.k8s.io/coredns/coredns:",
            "bundle build",
        ],
    ));
    lab.stage("and a package that is missing");
    results.push(expect_blocked(lab, &["repo-missing-dependency", "--package nfs-common"]));
    {
        lab.stage("and a registry that lacks them");
        let _servers = lab.serve_sources()?;
        results.push(expect_blocked(lab, &["registry-plain-http"]));
        file.rest.push(format!("registries: {{ \"{REGISTRY}\": {{ plainHttp: true }} }}"));
        lab.save(&file)?;
        results.push(expect_blocked(lab, &["image-not-in-registry", &coredns]));
    }
    lab.save(&lab.cluster_file())?;

    lab.stage("another release, and another architecture");
    WORKER.sh("sed -i 's/^VERSION_ID=.*/VERSION_ID=\"13\"/' /usr/lib/os-release")?;
    results.push(expect_blocked(
        lab,
        &["bundle-for-other-release", "worker1", "--os debian-13 --arch amd64"],
    ));
    WORKER.sh("sed -i 's/^VERSION_ID=.*/VERSION_ID=\"12\"/' /usr/lib/os-release")?;
    WORKER.write(
        "/usr/local/bin/dpkg",
        "#!/bin/sh\n[ \"$1\" = --print-architecture ] && echo arm64 || exec /usr/bin/dpkg \"$@\"\n",
    )?;
    WORKER.sh("chmod +x /usr/local/bin/dpkg")?;
    results.push(expect_blocked(lab, &["architecture-mismatch", "worker1"]));
    WORKER.sh("rm /usr/local/bin/dpkg")?;

    lab.stage("a dependency that a hand-made folder lacks");
    lab.use_hand_made_folder()?;
    fs::remove_file(paths::work().join("assets/offline/containerd-repo.tar.gz"))?;
    results.push(expect_blocked(lab, &["repo-missing-dependency", "master1", "containerd, runc"]));
    let written = WORKER.try_sh("find /var/lib/kubewright /dev/shm -type f")?.stdout;
    ensure!(written.is_empty(), "preflight wrote:\n{written}");
    let errors: Vec<String> =
        results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(())
}
