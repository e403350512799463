//! `restore`.

use std::{path::PathBuf, sync::Arc};

use kubewright_model::{Cluster, Details, Operation, Outcome, Survey};
use kubewright_steps::{Backup, RestorePlan, restore_tasks, unaccounted_control_planes};

use super::{End, Look, Session, Work, require_adopted, require_current};

/// What preflight holds against `apply`, and a restore sets aside.
const EXPECTED: &[&str] = &[
    "cannot-adopt",
    "cluster-ca-changed",
    "cluster-settings-differ",
    "cluster-version-differs",
    "control-plane-lost",
    "duplicate-node-name",
    "kubelet-version-skew",
    "leftover-kubeadm-state",
    "node-not-in-file",
    "role-changed",
];

impl Session {
    /// The keys that were named, or else those that log in to the nodes.
    fn backup_keys(&self, cluster: &Cluster, details: &Details) -> Vec<PathBuf> {
        if !details.identities.is_empty() {
            return details.identities.clone();
        }
        let usual = ["id_ed25519", "id_rsa", "kubewright_ed25519"]
            .map(|name| self.home.join(".ssh").join(name));
        let filed = cluster.nodes.iter().filter_map(|node| node.ssh.identity_file.clone());
        let mut keys: Vec<PathBuf> = Vec::new();
        for key in filed.chain(usual).filter(|key| key.exists()) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    async fn open_backup(&self, cluster: &Cluster, details: &Details) -> Result<Backup, End> {
        let bad_input = |why: String| End::new(Outcome::BadInput, why);
        let path = details
            .backup
            .as_ref()
            .ok_or_else(|| bad_input("name the backup to restore".into()))?;
        let (scratch, keys) =
            (self.store.make_backups_folder()?, self.backup_keys(cluster, details));
        Backup::open(path, &scratch, &keys, &self.reporter)
            .await
            .map_err(|why| bad_input(why.message))
    }

    /// Machines that something else built are taken over with the restore, if the backup is of them.
    async fn survey_for(&self, backup: &Backup, cluster: &Arc<Cluster>) -> Result<Look, End> {
        let mut look = self.survey_with_bundle(cluster, Some(Operation::Restore)).await?;
        if look.survey.membership.in_doubt().is_some() {
            self.require_one_cluster(&look).await?;
        }
        if let Err(refusal) = require_adopted(&look) {
            if look.survey.membership.ca() != backup.ca().as_deref() && !cluster.adopt {
                return Err(refusal);
            }
            let adopting = Arc::new(Cluster { adopt: true, ..Cluster::clone(cluster) });
            look = Look {
                bundle: look.bundle.clone(),
                ..self.examine(&adopting, look.attempts()).await
            };
        }
        match &backup.manifest.misfits(&look.cluster)[..] {
            [] => Ok(look),
            misfits => Err(End::new(
                Outcome::BadInput,
                format!("the backup does not fit the file: {}", misfits.join("; ")),
            )),
        }
    }

    pub(super) async fn prepare_restore(
        &self,
        cluster: &Arc<Cluster>,
        details: &Details,
    ) -> Result<Work, End> {
        let backup = Arc::new(self.open_backup(cluster, details).await?);
        let look = self.survey_for(&backup, cluster).await?;
        let (manifest, gone) = (&backup.manifest, &details.gone);
        let missing = unaccounted_control_planes(manifest, &look.cluster, &look.survey, gone);
        if !missing.is_empty() {
            return Err(End::refusal(format!(
                "the old control plane {} cannot be seen, and would run on as a second cluster if it is \
                 alive. Once you are sure that it will never start again, add --gone={}",
                missing.join(", "),
                missing.join(",")
            )));
        }
        require_current(&look, gone)?;
        let departed: Vec<String> =
            look.survey.unreachable.keys().filter(|name| gone.contains(name)).cloned().collect();
        let (mut rest, mut survey) = (Cluster::clone(&look.cluster), Survey::clone(&look.survey));
        rest.nodes.retain(|node| !departed.contains(&node.name));
        survey.unreachable.retain(|name, _| !departed.contains(name));
        let look = Look { cluster: Arc::new(rest), survey: Arc::new(survey), ..look };
        let findings = self.pass_preflight(&look, EXPECTED).await?;

        let (site, snapshot) = (self.site(&look), self.safety_backup(cluster, Operation::Restore)?);
        let RestorePlan { tasks, reset_workers } =
            restore_tasks(&site, &backup, gone, &snapshot, &self.reporter)
                .await
                .map_err(End::refusal)?;
        let (name, created, coming_ca) = (&cluster.name, manifest.created, backup.ca());
        let question = format!(
            "Put {name} back as it was at {created:.0}? Its API is down meanwhile, and later changes are undone."
        );
        let is_another =
            look.survey.membership.ca().is_some_and(|ca| Some(ca) != coming_ca.as_deref());
        let warnings = [
            is_another.then(|| {
                "the cluster on these machines has another CA, and is replaced".to_owned()
            }),
            require_adopted(&look)
                .is_err()
                .then(|| "kubewright takes these machines over".to_owned()),
            (!reset_workers.is_empty()).then(|| {
                format!(
                    "these workers are reset and joined again, which ends their pods: {}",
                    reset_workers.join(", ")
                )
            }),
        ];
        let question = warnings
            .into_iter()
            .flatten()
            .fold(question, |text, warning| self.with_warning(text, warning));
        let done = format!("The cluster {name} is back as it was at {created:.0}.");
        let work = Work::new(look, tasks, done).asking(question).by_typing(name);
        Ok(Work { departed, findings, coming_ca, ..work })
    }
}
