//! An upgrade that is killed, and taken up by somebody who knows nothing of it.

use std::fs;

use anyhow::{Result, ensure};
use kubewright_lab::{Node::Master, Options, harness::Scenario, paths};
use kubewright_model::{EventKind, ids::step};

use super::{backups_once_tidy, check_is_unfinished, run_until, starts};
use crate::{
    check_plan_is_empty, cluster::wait_until_healthy, expect, kubectl::kubectl, on_built_cluster,
};

const OLD: &str = "1.32.3";
const NEW: &str = "1.33.4";

#[test]
#[ignore = "needs the lab"]
fn killed_helped_by_hand_and_finished_without_the_state_folder() -> Result<()> {
    on_built_cluster(Options { kubernetes: OLD.into(), ..Options::default() }, |lab| {
        lab.use_bundle(NEW)?;
        let mut file = lab.cluster_file();
        file.kubernetes[0] = format!("version: \"{NEW}\"");
        lab.save(&file)?;

        lab.stage(
            "it is killed while it installs kubeadm, and again after the first control plane",
        );
        run_until(lab, &["upgrade"], starts(step::NEW_KUBEADM))?.kill()?;
        check_is_unfinished(lab, "upgrade")?;
        let mut run = run_until(lab, &["upgrade"], starts(step::UNCORDON))?;
        run.kill()?;
        let done =
            run.events.iter().rfind(|event| matches!(event.kind, EventKind::StepStarted { .. }));
        let first: kubewright_lab::Node =
            done.and_then(|it| it.node.clone()).unwrap_or_default().parse()?;
        let state = paths::work().join(".kubewright");
        let backups = Vec::from_iter(fs::read_dir(state.join("backups"))?.flatten());
        ensure!(backups.len() == 1, "two runs took {backups:?}");

        lab.stage("the state folder is deleted");
        fs::rename(&state, lab.logs().join("state"))?;
        check_is_unfinished(lab, "upgrade")?;
        expect(lab, &["status"], 3, &format!("{NEW}: kube-apiserver on {first}"))?;
        expect(lab, &["status"], 3, &backups[0].file_name().to_string_lossy())?;
        look_at_the_dashboard(lab)?;

        lab.stage("the next control plane gets its packages by hand");
        let next = if first == Master(1) { Master(2) } else { Master(1) };
        lab.install_kubernetes_by_hand(next, NEW)?;

        lab.stage("upgrade finishes every component");
        expect(lab, &["upgrade", "--yes"], 0, "the backup from before it is not here")?;
        let images = kubectl(
            lab,
            "-n kube-system get pods,daemonsets -o jsonpath='{..spec.containers[*].image}'",
        )?;
        ensure!(images.contains(NEW) && !images.contains(OLD), "the pods run {images}");
        ensure!(
            backups_once_tidy(lab, "before-upgrade")? == 0,
            "half an upgrade passes for its start"
        );
        for node in lab.masters() {
            let copies =
                node.sh("find /etc/kubernetes/tmp -maxdepth 1 -name '*-etcd-*' | wc -l")?;
            ensure!(copies.parse::<u32>()? <= 1, "{node} has {copies} copies of etcd");
        }
        wait_until_healthy(lab)?;
        lab.kubewright(&["status"])?;
        check_plan_is_empty(lab)
    })
}

fn look_at_the_dashboard(lab: &Scenario) -> Result<()> {
    let mut terminal = lab.terminal(&[])?;
    terminal.wait_for("An operation has not finished")?;
    terminal.wait_for("operation-unfinished").map(drop)
}
