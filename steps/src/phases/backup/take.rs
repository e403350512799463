//! Takes a backup from the acting control plane.

use super::{archive, manifest::Manifest, storage, stored};
use crate::{framework::prelude::*, phases::kubeadm::static_pods};

/// Without this file, Secrets that are encrypted at rest could never be read again.
const ENCRYPTION_CONFIG: &str = "sed -n 's/^ *- --encryption-provider-config=//p' \
                                 /etc/kubernetes/manifests/kube-apiserver.yaml";

/// The PKI, and the other small files that the static pods' flags name, such as an audit policy.
const FILES: &str = r#"find -L /etc/kubernetes/pki -type f
sed -n '/log-path=/d; s|^ *- --[a-z0-9-]*=\(/.*\)|\1|p' /etc/kubernetes/manifests/kube-*.yaml |
    grep -vxE '/etc/kubernetes/(pki/.*|(scheduler|controller-manager)\.conf)' | sort -u |
    while read -r path; do find -L "$path" -maxdepth 0 -type f -size -1024k 2>/dev/null || true; done"#;

/// Why no sound snapshot can be taken on this control plane, if none can.
pub(crate) async fn obstacle(cx: &Context<'_>) -> Outcome<Option<String>> {
    let (has_quorum, lack) =
        tokio::try_join!(cx.machine.etcd_has_quorum(), cx.machine.lack_of_room_for_snapshot())?;
    let name = &cx.node.name;
    Ok(match has_quorum {
        // A member that has lost touch with the others would hand out stale data.
        false => Some(format!("etcd has no quorum on {name}, so a snapshot could be out of date")),
        true => lack.map(|lack| format!("a snapshot would fill etcd's disk on {name}: {lack}")),
    })
}

/// The flags and volumes that a restore would not get back from kubeadm's own configuration.
async fn hand_edits(
    cx: &Context<'_>,
    snapshot: &std::fs::File,
) -> Outcome<Option<serde_json::Value>> {
    let config = stored::document(snapshot, stored::CLUSTER);
    let Some(config) = config.map_err(|error| Failure::new(error.to_string()))? else {
        return Ok(None);
    };
    Ok(static_pods::as_patch(&static_pods::edits(cx, &config).await?, &config))
}

pub(crate) struct Take(pub(crate) PathBuf);

#[async_trait]
impl OneShotStep for Take {
    const TITLE: &'static str = "taking a backup";

    async fn change(&self, _: &Context<'_>) -> Outcome<Option<Change>> {
        Ok(Some(Change::new(format!("save an etcd snapshot and the PKI in {}", self.0.display()))))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        let path = self.0.clone();
        let unwritable = |error| failure!("cannot write {}: {error}", path.display());
        if let Some(why) = obstacle(cx).await? {
            return Err(Failure::new(why));
        }
        let (pki, encryption) = tokio::try_join!(
            cx.machine.read(Script::new(FILES).named("listing the PKI")),
            cx.machine.read(Script::new(ENCRYPTION_CONFIG))
        )?;
        let encryption = encryption.lines().next();
        let files = read_files(cx, pki.lines().chain(encryption).collect()).await?;
        let mut snapshot = tempfile::tempfile_in(storage::folder_of(&path)).map_err(unwritable)?;
        cx.machine.etcd_snapshot(&mut snapshot, &cx.echo()).await?;
        let mut manifest =
            Manifest::of(cx.cluster, &cx.run_cx.survey, encryption, Timestamp::now());
        // No reason to go without a backup.
        manifest.hand_edits = hand_edits(cx, &snapshot).await.unwrap_or_else(|failure| {
            let text = format!("flags that were set by hand are not in the backup: {failure}");
            cx.remark(Severity::Warning, text);
            None
        });
        let (destination, recipients) = (path.clone(), cx.cluster.backup_recipients.clone());
        let write = move || archive::write(&destination, manifest, files, snapshot, &recipients);
        tokio::task::spawn_blocking(write).await.map_err(|error| unwritable(error.into()))??;
        cx.reporter.output(&format!("wrote {}, and read it back whole", path.display()));
        Ok(())
    }
}

async fn read_files(cx: &Context<'_>, paths: Vec<&str>) -> Outcome<BTreeMap<String, Vec<u8>>> {
    let read = |path: &str| {
        let path = path.to_owned();
        async move {
            let missing = || failure!("{path} has gone");
            let content = cx.machine.read_file(&path).await?.ok_or_else(missing)?.content;
            Ok::<_, Failure>((path, content))
        }
    };
    Ok(try_join_all(paths.into_iter().map(read)).await?.into_iter().collect())
}
