//! The manual's first app, run from the page's own text, with upstream's programs behind ufw and firewalld.

use anyhow::{Context, Result, ensure};
use kubewright_lab::{Node::Worker, Options, Os, Run, harness::Scenario, wait_until};

use super::{fetch_helm, save, upstream};
use crate::{
    APPLY, check_plan_is_empty,
    kubectl::{PATIENCE, kubectl, list},
    scenario,
};

const PAGE: &str = include_str!("../../../../docs/first-app.md");
const NO_BALANCER: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// The fenced block that holds `words`, without its language.
fn block(words: &str) -> Result<&'static str> {
    let found = PAGE.split("```").skip(1).step_by(2).find(|it| it.contains(words));
    let block = found.and_then(|it| Some(it.split_once('\n')?.1));
    block.with_context(|| format!("the page has no block with `{words}`"))
}

#[test]
#[ignore = "needs the lab"]
fn is_served_through_each_firewall() -> Result<()> {
    let (Some((storage, storage_images)), Some((balancer, balancer_images))) =
        (upstream::preset("local-path"), upstream::preset("metallb"))
    else {
        return Ok(());
    };
    let options = Options {
        masters: 1,
        workers: 2,
        os: Os::Server,
        node_os: vec![(Worker(2).to_string(), Os::El9)],
        images: vec![storage_images, balancer_images],
        ..Options::default()
    };
    scenario(options, |lab| {
        let addons = block("addons:")?
            .replace("- local-path", &format!("- {{ {storage} }}"))
            .replace("preset: metallb", &balancer);
        save(lab, &addons)?;
        lab.jump("sh").args(["-ec", block("cat >hello.yaml")?]).checked()?;
        fetch_helm(lab)?;
        lab.stage("apply builds the cluster with its add-ons");
        lab.kubewright(APPLY)?;
        check_plan_is_empty(lab)?;

        lab.stage("the page has a line for each start of the server");
        wait_for_page(lab, 1)?;
        kubectl(lab, "-n hello delete pod --all")?;
        wait_for_page(lab, 2)?;

        lab.stage("the speakers agree on one node, and either can serve");
        wait_for_announcer(lab, |_| true)?;
        for (node, other) in [(Worker(1), Worker(2)), (Worker(2), Worker(1))] {
            kubectl(lab, &format!("label node {other} {NO_BALANCER}="))?;
            wait_for_announcer(lab, |name| name == node.to_string())?;
            lab.jump("ip").args(["neighbour", "flush", "all"]).checked()?;
            wait_for_page(lab, 2)?;
            kubectl(lab, &format!("label node {other} {NO_BALANCER}-"))?;
        }
        lab.kubewright(&["doctor"]).map(drop)
    })
}

fn wait_for_page(lab: &Scenario, starts: usize) -> Result<()> {
    wait_until("the page is served", PATIENCE / 3, || {
        let output = lab.jump("timeout").args(["10", "sh", "-ec", block("curl")?]).checked()?;
        // `date` writes them.
        ensure!(output.matches(" UTC ").count() == starts, "{output}");
        Ok(())
    })
}

fn wait_for_announcer(lab: &Scenario, is_right: impl Fn(&str) -> bool) -> Result<()> {
    wait_until("one node announces the address", PATIENCE / 3, || {
        let statuses = list(lab, "-n metallb-system servicel2statuses")?;
        let nodes = Vec::from_iter(statuses.iter().filter_map(|it| it["status"]["node"].as_str()));
        ensure!(matches!(nodes[..], [name] if is_right(name)), "{nodes:?} do");
        Ok(())
    })
}
