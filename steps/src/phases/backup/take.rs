//! Takes a backup from a control plane that can give one.

use super::{archive, manifest::Manifest, storage, stored};
use crate::{
    framework::{jump_host, prelude::*},
    phases::kubeadm::static_pods,
};

/// Without this file, Secrets that are encrypted at rest could never be read again.
const ENCRYPTION_CONFIG: &str = "sed -n 's/^ *- --encryption-provider-config=//p' \
                                 /etc/kubernetes/manifests/kube-apiserver.yaml";

/// The PKI, and the other small files that the static pods' flags name, such as an audit policy.
pub(crate) const FILES: &str = r#"find -L /etc/kubernetes/pki -type f
sed -n '/log-path=/d; s|^ *- --[a-z0-9-]*=\(/.*\)|\1|p' /etc/kubernetes/manifests/kube-*.yaml |
    grep -vxE '/etc/kubernetes/(pki/.*|(scheduler|controller-manager)\.conf)' | sort -u |
    while read -r path; do find -L "$path" -maxdepth 0 -type f -size -1024k 2>/dev/null || true; done"#;

/// Why no sound snapshot can be taken on this control plane, if none can.
async fn obstacle(cx: &Context<'_>) -> Outcome<Option<String>> {
    let (has_quorum, size) =
        tokio::try_join!(cx.machine.etcd_has_quorum(), cx.machine.etcd_bytes())?;
    let (name, lack) = (&cx.node.name, cx.machine.lack_of_room(&[("/var/lib/etcd", size)]).await?);
    Ok(match has_quorum {
        // A member that has lost touch with the others would hand out stale data.
        false => Some(format!("etcd has no quorum on {name}, so a snapshot could be out of date")),
        true => lack.map(|lack| format!("a snapshot would fill etcd's disk on {name}: {lack}")),
    })
}

/// The first member that can give a snapshot, or why none can.
pub(crate) async fn source<'a>(
    run_cx: &'a RunContext,
    reporter: &'a Reporter,
) -> Outcome<Context<'a>> {
    let (acting, mut reasons) = (run_cx.acting()?, Vec::new());
    let is_other = |node: &&Node| *node != acting && run_cx.survey.membership.is_member(&node.name);
    for node in [acting].into_iter().chain(run_cx.cluster.control_planes().filter(is_other)) {
        let cx = Context::new(run_cx, &node.name, reporter)?;
        match obstacle(&cx).await.unwrap_or_else(|failure| Some(failure.message)) {
            Some(why) => reasons.push(why),
            None => return Ok(cx),
        }
    }
    Err(Failure::new(reasons.join("; ")))
}

/// Fails if the jump host cannot take a backup from this node. The snapshot and its archive are both there for a while.
pub(crate) async fn check_jump_host(cx: &Context<'_>, path: &Path) -> Outcome {
    let lack =
        jump_host::lack_of_room(storage::folder_of(path), 2 * cx.machine.etcd_bytes().await?);
    lack.map_or(Ok(()), |lack| {
        Err(failure!("there is no room for a backup: {lack}")
            .caused_by(finding::JUMP_HOST_DISK_FULL))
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
        // A run that goes on from an earlier one keeps that one's backup.
        let summary = format!("save an etcd snapshot and the PKI in {}", self.0.display());
        Ok((!self.0.exists()).then(|| Change::new(summary)))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        let path = self.0.clone();
        let unwritable = |error| jump_host::unwritable(&path, &error);
        let cx = &source(cx.run_cx, cx.reporter).await?;
        check_jump_host(cx, &path).await?;
        cx.reporter.output(&format!("taking the snapshot on {}", cx.node.name));
        let (pki, encryption) = tokio::try_join!(
            cx.machine.read(Script::new(FILES).named("listing the PKI")),
            cx.machine.read(Script::new(ENCRYPTION_CONFIG))
        )?;
        let encryption = encryption.lines().next();
        let files = read_files(cx, pki.lines().chain(encryption).collect()).await?;
        let mut snapshot = tempfile::tempfile_in(storage::folder_of(&path)).map_err(unwritable)?;
        cx.machine.etcd_snapshot(&mut snapshot).await?;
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
