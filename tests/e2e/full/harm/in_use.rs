//! A first build on servers that have other work.

use anyhow::{Result, ensure};
use kubewright_lab::Node::{Master, Worker};
use kubewright_lab::harness::Scenario;
use kubewright_lab::{Options, Source};

use super::refuses;
use crate::full::bundle::expect_blocked;
use crate::{APPLY, check_plan_is_empty, cluster, scenario};

const INSTALL: &str =
    "apt-get update -q; DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends";

#[test]
#[ignore = "needs the lab"]
fn a_first_apply_stops_before_any_change() -> Result<()> {
    scenario(Options { masters: 1, source: Source::Online, ..Options::default() }, |lab| {
        let mut file = lab.cluster_file();
        file.vip = true;
        lab.write("cluster.yaml", &file.to_string().replace(", key: kubernetes.asc", ""))?;
        lab.stage("a signing key is not fetched over plain HTTP");
        refuses(lab, &["apply"], "[apt-key-over-http]")?;
        lab.save(&file)?;

        balancers(lab)?;
        other_platforms(lab)?;

        lab.stage("containerd with another root blocks, until the file has that root");
        Worker(1).sh(&format!(
            "{INSTALL} containerd; sed -i '/^version/a root = \"/srv/containerd\"' /etc/containerd/config.toml
             systemctl restart containerd"
        ))?;
        refuses(lab, &["apply"], "[machine-in-use]")?;
        expect_blocked(lab, &["machine-in-use", "/srv/containerd", "renamed from debian"])?;
        let own_root = "role: worker, containerd: { config: 'root = \"/srv/containerd\"' }";
        lab.write("cluster.yaml", &file.to_string().replace("role: worker", own_root))?;
        lab.kubewright(APPLY)?;
        cluster::check_built(lab)?;
        ensure!(Worker(1).sh("containerd config dump | grep ^root")?.contains("/srv/containerd"));
        check_plan_is_empty(lab)
    })
}

fn balancers(lab: &Scenario) -> Result<()> {
    lab.stage("a haproxy and a keepalived of the admin's own block, and are listed");
    Master(1).sh(&format!(
        "{INSTALL} haproxy keepalived; cp /etc/haproxy/haproxy.cfg /root
         printf 'frontend shop\\n  bind :8081\\n' >>/etc/haproxy/haproxy.cfg; systemctl restart haproxy
         printf 'vrrp_instance shop {{\\n}}\\n' >/etc/keepalived/keepalived.conf"
    ))?;
    refuses(lab, &["apply"], "[machine-in-use]")?;
    expect_blocked(lab, &["machine-in-use", "frontend shop", "vrrp_instance shop"])?;
    let undo = "cp /root/haproxy.cfg /etc/haproxy; rm /etc/keepalived/keepalived.conf; systemctl restart haproxy";
    Master(1).sh(undo).map(drop)
}

/// The lab has none of these programs, so their data folders stand for them.
fn other_platforms(lab: &Scenario) -> Result<()> {
    for (folder, words) in [
        ("/var/lib/docker/containers/0a1b", "Docker has 1 container"),
        ("/var/lib/docker/image/overlay2/imagedb/content/sha256/0a1b", "Docker has 1 image"),
        ("/var/lib/rancher/k3s", "k3s is installed"),
        ("/var/lib/rancher/rke2", "RKE2 is installed"),
        ("/var/snap/microk8s", "MicroK8s is installed"),
    ] {
        lab.stage(&format!("apply stops where {words}"));
        Worker(1).sh(&format!("mkdir -p {folder}"))?;
        refuses(lab, &["apply"], words)?;
        Worker(1).sh(&format!("rmdir {folder}"))?;
    }
    Ok(())
}
