//! Settings that do not work are refused or put back, with one control plane.

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node::{Master, Worker},
    Options,
    harness::Scenario,
    wait_until,
};
use kubewright_model::EventKind;

use super::{Additions, check_flag, save, secrets};
use crate::{
    APPLY, check_plan_is_empty,
    cluster::wait_until_healthy,
    expect,
    full::cut::run_until,
    kubectl::{PATIENCE, kubectl},
    scenario,
};

const FILES: &str = "cat /etc/kubernetes/manifests/* /var/lib/kubelet/config.yaml /etc/containerd/config.toml | sha256sum
    [ ! -e /var/lib/kubewright/trial ]";

fn settings(lab: &Scenario) -> Result<String> {
    let stored = "-n kube-system get configmaps kubeadm-config kubelet-config kubewright-settings -o jsonpath='{..data}'";
    Ok(kubectl(lab, stored)? + &Master(1).sh(FILES)? + &Worker(1).sh(FILES)?)
}

fn save_patch(lab: &Scenario, patch: &str) -> Result<()> {
    save(
        lab,
        &Additions { kubernetes: &[&format!("patches: [{{ {patch} }}]")], ..Additions::default() },
    )
}

fn api_flag(name: &str, value: &str) -> String {
    format!("kind: ClusterConfiguration, apiServer: {{ extraArgs: {{ {name}: {value} }} }}")
}

#[test]
#[ignore = "needs the lab"]
fn bad_settings_are_put_back() -> Result<()> {
    scenario(Options { masters: 1, ..Options::default() }, |lab| {
        save(lab, &Additions::default())?;
        lab.kubewright(APPLY)?;
        secrets::create(lab)?;
        secrets::check_protections(lab, "/var/lib/etcd")?;
        check_plan_is_empty(lab)?;
        let before = settings(lab)?;
        let check_is_as_before = || {
            ensure!(settings(lab)? == before, "the settings have changed");
            lab.nodes()
                .into_iter()
                .try_for_each(|node| node.sh("systemctl is-active containerd kubelet").map(drop))
        };

        for (patch, code, words) in [
            (
                "kind: ClusterConfiguration, dns: { imageTag: v9 }",
                3,
                "dns.imageTag of the cluster is unset",
            ),
            ("kind: KubeletConfiguration, maxPodz: 200", 3, r#"unknown field "maxPodz""#),
            (&api_flag("no-such-flag", "1"), 1, "It said: Error: unknown flag: --no-such-flag"),
            (
                "kind: KubeletConfiguration, evictionHard: { memory.available: lots }",
                1,
                "healthy again with its old ones. It said",
            ),
            ("kind: KubeProxyConfiguration, oomScoreAdj: 5000", 1, "must be within the range"),
            (
                &api_flag("enable-admission-plugins", "NoSuchPlugin"),
                1,
                r#"\"NoSuchPlugin\" is unknown"#,
            ),
        ] {
            lab.stage(patch);
            save_patch(lab, patch)?;
            expect(lab, APPLY, code, words)?;
            check_is_as_before()?;
        }
        let plugin = r#"[plugins.\"io.containerd.grpc.v1.cri\".containerd"#;
        for (setting, words) in [
            (format!("{plugin}]\\ndefault_runtime_name = 'nothing'"), "no corresponding runtime"),
            (format!("{plugin}.runtimes.runc.options]\\nBinaryName = '/no/runc'"), "/no/runc"),
        ] {
            lab.stage(&setting);
            let line = format!("containerd: {{ config: \"{setting}\" }}");
            save(lab, &Additions { rest: &[&line], ..Additions::default() })?;
            let said = lab.try_kubewright(APPLY)?;
            let is_quoted = |line: &str| {
                line.split_once("healthy again").is_some_and(|(_, rest)| rest.contains(words))
            };
            ensure!(said.code == Some(1) && said.stdout.lines().any(is_quoted), "{said}");
            check_is_as_before()?;
        }

        for cuts_power in [false, true] {
            lab.stage(&format!(
                "kubewright is killed once the bad manifest is written; power cut: {cuts_power}"
            ));
            save_patch(lab, &api_flag("enable-admission-plugins", "NoSuchPlugin"))?;
            let is_waiting = |event: &kubewright_model::Event| matches!(&event.kind, EventKind::Output { line } if line.contains("kube-apiserver to be healthy"));
            run_until(lab, &["apply"], is_waiting)?.kill()?;
            if cuts_power {
                lab.kill(Master(1))?;
                lab.start(Master(1))?;
            }
            wait_until("the old files are back, and work", PATIENCE, check_is_as_before)?;
            check_flag(
                Master(1),
                "kube-apiserver",
                "--enable-admission-plugins=NodeRestriction",
                true,
            )?;
        }
        save(lab, &Additions::default())?;
        secrets::only_a_nodes_own_names_are_approved(lab)?;
        wait_until_healthy(lab)?;
        check_plan_is_empty(lab)
    })
}
