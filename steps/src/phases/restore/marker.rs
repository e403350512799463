//! Lets a restore that was cut short go on from its first control plane, instead of starting over.

use crate::{framework::prelude::*, phases::backup::Backup};

const MARKER: &str = "/var/lib/kubewright/restoring";

pub(super) async fn set(cx: &Context<'_>, backup: &Backup) -> Outcome {
    cx.machine.write_file(&File::new(MARKER, backup.snapshot_hash()).shared()).await
}

/// Whether some control plane already runs on this backup's data. The old ones were all set aside before it began.
pub(crate) async fn is_under_way(cx: &Context<'_>, backup: &Backup, ca: &str) -> Outcome<bool> {
    // Once all have joined, the cluster may have been in use since, and a restore must undo that.
    let has_joined = |node: &kubewright_model::Node| {
        cx.run_cx.survey.facts.get(&node.name).is_some_and(|facts| facts.kube.completed)
    };
    if cx.cluster.control_planes().all(has_joined) {
        return Ok(false);
    }
    for (node, machine) in cx.run_cx.reached_control_planes() {
        let kube = cx.run_cx.survey.facts.get(&node.name).map(|facts| &facts.kube);
        if kube.is_some_and(|kube| kube.completed && kube.ca.as_deref() == Some(ca))
            && machine.read_text(MARKER).await?.as_deref() == Some(backup.snapshot_hash())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `apply` does this too, since it may be what finishes the restore.
pub(crate) struct Forget;

#[async_trait]
impl Step for Forget {
    const TITLE: &'static str = "ending the restore";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        Ok(Inspection::unless(!cx.machine.exists(MARKER).await?, "note that the restore has ended"))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        cx.run(Script::command(["rm", "-f", MARKER])).await
    }
}
