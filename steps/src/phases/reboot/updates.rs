//! The updates that the node's own package sources have.

use kubewright_node::packages::{Simulation, Sources};

use super::boot::Reboot;
use crate::{
    framework::prelude::*,
    phases::{runtime::held_packages, turn::Reason},
};

/// Kubernetes and containerd change only by `upgrade`, even if somebody has lifted their holds.
async fn hold(cx: &Context<'_>) -> Outcome {
    cx.packages().run(PackageCommand::Hold(&held_packages(cx).await?), &cx.echo()).await
}

/// Harmless to what runs, so a node that cannot be updated shows before any is drained.
pub(crate) struct FetchUpdates(pub(crate) Reboot);

#[async_trait]
impl OneShotStep for FetchUpdates {
    const TITLE: &'static str = "downloading updates";

    async fn change(&self, cx: &Context<'_>) -> Outcome<Option<Change>> {
        let summary = "download the updates that its own package sources have";
        Ok(self.0.is_due(cx).await?.then(|| Change::new(summary)))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        let (name, packages) = (&cx.node.name, cx.packages());
        hold(cx).await?;
        packages.run(PackageCommand::Update(Sources::TheNodes), &cx.echo()).await?;
        match packages.simulate(PackageCommand::SimulateUpgrade).await? {
            Simulation::Impossible(failure) => {
                let why =
                    failure.message.split_once("error: ").map_or(&*failure.message, |it| it.1);
                let message = format!("{name} cannot be updated: {why}");
                Err(Failure { message, ..failure }.caused_by(finding::UPDATES_UNAVAILABLE))
            }
            Simulation::Possible { changes_release: true, .. } => Err(failure!(
                "{name} cannot be updated: its package sources are for another release than {}",
                cx.facts.os.name
            )
            .caused_by(finding::UPDATES_UNAVAILABLE)),
            Simulation::Possible { installs, .. } => {
                cx.reporter.output(&format!("packages to update: {}", installs.len()));
                packages.run(PackageCommand::DownloadUpgrade, &cx.echo()).await
            }
        }
    }
}

pub(crate) struct InstallUpdates(pub(crate) Reboot);

#[async_trait]
impl OneShotStep for InstallUpdates {
    const TITLE: &'static str = "installing updates";

    async fn change(&self, cx: &Context<'_>) -> Outcome<Option<Change>> {
        let change = Change::new("install the updates, except those of held packages");
        Ok(self.0.is_due(cx).await?.then(|| change.with_risk(Risk::Disruptive)))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        hold(cx).await?;
        cx.packages().run(PackageCommand::Upgrade, &cx.echo()).await
    }
}
