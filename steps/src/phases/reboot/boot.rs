//! Reboots the node once in a run, however often that run is cut short and resumed.

use crate::{
    framework::prelude::*,
    phases::turn::{Reason, await_spare},
};

#[derive(Clone)]
pub(crate) struct Reboot {
    /// Names the run, and is the same when it is resumed.
    pub(crate) run: String,
}

#[async_trait]
impl Reason for Reboot {
    async fn is_due(&self, cx: &Context<'_>) -> Outcome<bool> {
        let boot = cx.machine.boot().await?;
        Ok(!boot.follows(&self.run) && !boot.is_ending)
    }
}

#[async_trait]
impl Step for Reboot {
    const TITLE: &'static str = "rebooting";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let is_done = cx.machine.boot().await?.follows(&self.run);
        let change =
            Change::new("reboot it, and wait until it is back").with_risk(Risk::Disruptive);
        Ok(Inspection::of((!is_done).then_some(change)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let boot = cx.machine.boot().await?;
        if boot.follows(&self.run) {
            return Ok(());
        }
        if !boot.is_ending {
            // The drain and the update may have taken long.
            await_spare(cx).await?;
            cx.machine.reboot(&self.run, &boot.id, &cx.echo()).await?;
        }
        cx.reporter.output("waiting for the node to boot");
        cx.machine.await_boot_after(&boot.id).await
    }
}
