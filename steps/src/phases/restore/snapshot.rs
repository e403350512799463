//! Turns the backup's snapshot into etcd's data on a node: first as a rehearsal, while nothing has been reset.

use kubewright_bundle::needs::split_tag;

use crate::{
    framework::prelude::*,
    phases::{backup::Backup, repos::import_images, runtime::kubeadm_images},
};

/// Beside the dated copies, in a folder that only root can enter.
const SNAPSHOT: &str = "/var/lib/kubewright/backups/restoring.db";
/// etcd sets two files of 64 MB aside for its log.
const LOG_BYTES: u64 = 128 << 20;

/// The one that kubeadm will name. While its tag is not known, the newest that the node has.
async fn etcd_image(cx: &Context<'_>) -> Outcome<String> {
    let wanted =
        kubeadm_images(cx).await.into_iter().find(|name| split_tag(name).0.ends_with("/etcd"));
    let wanted = wanted.ok_or_else(|| Failure::new("kubeadm names no etcd image"))?;
    let present =
        cx.machine.images().await?.ok_or_else(|| Failure::new("containerd does not answer"))?;
    let mut others = present.keys().filter(|name| split_tag(name).0 == split_tag(&wanted).0);
    let found = present.get_key_value(&wanted).map(|(name, _)| name).or_else(|| others.next_back());
    found.cloned().ok_or_else(|| failure!("the node lacks the image {wanted}"))
}

async fn unpack(cx: &Context<'_>, backup: &Backup, purpose: &str) -> Outcome {
    let image = etcd_image(cx).await?;
    cx.run(Script::new(r#"install -d -m 700 "${1%/*}""#).arg(SNAPSHOT)).await?;
    cx.machine.upload(backup.snapshot.clone(), backup.snapshot_hash(), SNAPSHOT).await?;
    let script = Script::new(include_str!("../../../scripts/restore-etcd.sh"));
    let script = script.arg(image).arg(SNAPSHOT).arg(&cx.node.name).arg(cx.address()?).arg(purpose);
    let script = script.named("etcdutl snapshot restore");
    cx.machine.run_job(script, Duration::from_secs(1800), &cx.echo()).await
}

pub(super) async fn restore(cx: &Context<'_>, backup: &Backup) -> Outcome {
    unpack(cx, backup, "restore").await
}

/// Names a filesystem that is too full for the rehearsal, or for the copy of the present data.
pub(crate) async fn lack_of_room(cx: &Context<'_>, backup: &Backup) -> Outcome<Option<String>> {
    let size = backup.snapshot.metadata().map_or(0, |file| file.len());
    let (data, files) = tokio::try_join!(
        cx.machine.bytes_in("/var/lib/etcd"),
        cx.machine.bytes_in("/etc/kubernetes")
    )?;
    let (rehearsal, copy) = (
        [(SNAPSHOT, size), ("/var/lib/etcd", size + LOG_BYTES)],
        [(SNAPSHOT, size + data + files)],
    );
    let (first, second) =
        tokio::try_join!(cx.machine.lack_of_room(&rehearsal), cx.machine.lack_of_room(&copy))?;
    Ok(first.or(second))
}

pub(crate) struct Rehearse(pub(crate) Arc<Backup>);

#[async_trait]
impl OneShotStep for Rehearse {
    const TITLE: &'static str = "rehearsing the restore";

    async fn change(&self, _: &Context<'_>) -> Outcome<Option<Change>> {
        Ok(Some(Change::new(
            "restore the snapshot to a scratch folder, to prove that it can be done",
        )))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        let rehearsal = async {
            import_images(cx).await?;
            unpack(cx, &self.0, "rehearse").await
        };
        rehearsal.await.map_err(|failure| Failure {
            message: format!("no node was reset, since the rehearsal failed: {failure}"),
            ..failure
        })
    }
}
