//! Saves an etcd snapshot and the PKI in one file on the jump host.

mod archive;
mod manifest;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use archive::Backup;
use async_trait::async_trait;
use futures::future::try_join_all;
use jiff::Timestamp;
use kubewright_engine::{Reporter, Task};
use kubewright_model::{Change, Failure, Phase};
use kubewright_node::Script;
pub use manifest::Manifest;
pub(crate) use manifest::members;

use crate::{
    Site,
    context::Context,
    once::{Deed, once},
    step::Outcome,
    table::{On::Acting, Row, plan, row},
};

/// Without this file, Secrets that are encrypted at rest could never be read again.
const ENCRYPTION_CONFIG: &str = "sed -n 's/^ *- --encryption-provider-config=//p' \
                                 /etc/kubernetes/manifests/kube-apiserver.yaml";

pub(crate) fn table(destination: &Path) -> Vec<Row> {
    let take = once(Take(destination.to_owned()));
    vec![row(Phase::Backup, "backup", Acting, take, &[])]
}

pub fn backup_tasks(site: &Arc<Site>, destination: &Path, reporter: &Reporter) -> Vec<Task> {
    plan(&table(destination), site, reporter)
}

struct Take(PathBuf);

async fn read_files(cx: &Context<'_>, paths: Vec<&str>) -> Outcome<BTreeMap<String, Vec<u8>>> {
    let read = |path: &str| {
        let path = path.to_owned();
        async move {
            let missing = || Failure::new(format!("{path} has gone"));
            let content = cx.machine.read_file(&path).await?.ok_or_else(missing)?.content;
            Ok::<_, Failure>((path, content))
        }
    };
    Ok(try_join_all(paths.into_iter().map(read)).await?.into_iter().collect())
}

#[async_trait]
impl Deed for Take {
    const TITLE: &'static str = "taking a backup";

    async fn change(&self, _: &Context<'_>) -> Outcome<Option<Change>> {
        Ok(Some(Change::new(format!("save an etcd snapshot and the PKI in {}", self.0.display()))))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        let path = self.0.clone();
        let unwritable = |error| Failure::new(format!("cannot write {}: {error}", path.display()));
        // A member that has lost touch with the others would hand out stale data.
        if !cx.machine.etcd_has_quorum().await? {
            return Err(Failure::new(
                "etcd has no quorum here, so a snapshot could be out of date",
            ));
        }
        let list = Script::command(["find", "-L", "/etc/kubernetes/pki", "-type", "f"]);
        let (pki, encryption) = tokio::try_join!(
            cx.machine.read(list),
            cx.machine.read(Script::new(ENCRYPTION_CONFIG))
        )?;
        let encryption = encryption.lines().next();
        let files = read_files(cx, pki.lines().chain(encryption).collect()).await?;
        let mut snapshot = tempfile::tempfile_in(archive::folder_of(&path)).map_err(unwritable)?;
        cx.machine.etcd_snapshot(&mut snapshot, &cx.echo()).await?;
        let manifest = Manifest::of(cx.cluster, &cx.site.survey, encryption, Timestamp::now());
        let destination = path.clone();
        let write = move || archive::write(&destination, manifest, files, snapshot);
        tokio::task::spawn_blocking(write).await.map_err(|error| unwritable(error.into()))??;
        cx.reporter.output(&format!("wrote {}, and read it back whole", path.display()));
        Ok(())
    }
}
