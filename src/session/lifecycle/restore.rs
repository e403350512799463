//! `restore`.

use kubewright_steps::{Backup, RestorePlan, restore_tasks, unaccounted_control_planes};

use super::{PreparedOperation, require_adopted, require_current};
use crate::session::prelude::*;

/// What preflight holds against `apply`, and a restore sets aside.
const EXPECTED: &[FindingId] = &[
    finding::CANNOT_ADOPT,
    finding::CLUSTER_CA_CHANGED,
    finding::CLUSTER_SETTINGS_DIFFER,
    finding::CLUSTER_VERSION_DIFFERS,
    finding::COMPONENT_VERSIONS_DIFFER,
    finding::CONTROL_PLANE_LOST,
    finding::DUPLICATE_NODE_NAME,
    finding::KUBELET_VERSION_SKEW,
    finding::LEFTOVER_KUBEADM_STATE,
    finding::NODE_NOT_IN_FILE,
    finding::ROLE_CHANGED,
];

impl Session {
    /// The keys that were named, or else those that log in to the nodes.
    fn backup_keys(&self, cluster: &Cluster, options: &OperationOptions) -> Vec<PathBuf> {
        if !options.identities.is_empty() {
            return options.identities.clone();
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

    async fn open_backup(
        &self,
        cluster: &Cluster,
        options: &OperationOptions,
    ) -> SessionResult<Backup> {
        let bad_input = |why: String| OperationResult::new(Outcome::BadInput, why);
        let path = options
            .backup
            .as_ref()
            .ok_or_else(|| bad_input("name the backup to restore".into()))?;
        let (scratch, keys) =
            (self.store.make_backups_folder()?, self.backup_keys(cluster, options));
        Backup::open(path, &scratch, &keys, &self.reporter)
            .await
            .map_err(|why| bad_input(why.message))
    }

    /// Machines that something else built are taken over with the restore, if the backup is of them.
    async fn survey_for(
        &self,
        backup: &Backup,
        cluster: &Arc<Cluster>,
    ) -> SessionResult<ClusterSnapshot> {
        let mut snapshot = self.survey_with_bundle(cluster, Some(Operation::Restore)).await?;
        if snapshot.survey.membership.in_doubt().is_some() {
            self.require_one_cluster(&snapshot).await?;
        }
        if let Err(refusal) = require_adopted(&snapshot) {
            if snapshot.survey.membership.ca() != backup.ca().as_deref() && !cluster.adopt {
                return Err(refusal);
            }
            let adopting = Arc::new(Cluster { adopt: true, ..Cluster::clone(cluster) });
            snapshot = ClusterSnapshot {
                bundle: snapshot.bundle.clone(),
                ..self.examine(&adopting, snapshot.attempts()).await
            };
        }
        match &backup.manifest.misfits(&snapshot.cluster)[..] {
            [] => Ok(snapshot),
            misfits => Err(OperationResult::new(
                Outcome::BadInput,
                format!("the backup does not fit the file: {}", misfits.join("; ")),
            )),
        }
    }

    pub(super) async fn prepare_restore(
        &self,
        cluster: &Arc<Cluster>,
        options: &OperationOptions,
    ) -> SessionResult<PreparedOperation> {
        let backup = Arc::new(self.open_backup(cluster, options).await?);
        let snapshot = self.survey_for(&backup, cluster).await?;
        let (manifest, gone) = (&backup.manifest, &options.gone);
        let missing =
            unaccounted_control_planes(manifest, &snapshot.cluster, &snapshot.survey, gone);
        if !missing.is_empty() {
            return Err(OperationResult::refusal(format!(
                "the old control plane {} cannot be seen, and would run on as a second cluster if it is \
                 alive. Once you are sure that it will never start again, add --gone={}",
                missing.join(", "),
                missing.join(",")
            )));
        }
        require_current(&snapshot, gone)?;
        let departed: Vec<String> = snapshot
            .survey
            .unreachable
            .keys()
            .filter(|name| gone.contains(name))
            .cloned()
            .collect();
        let (mut rest, mut survey) =
            (Cluster::clone(&snapshot.cluster), Survey::clone(&snapshot.survey));
        rest.nodes.retain(|node| !departed.contains(&node.name));
        survey.unreachable.retain(|name, _| !departed.contains(name));
        let snapshot =
            ClusterSnapshot { cluster: Arc::new(rest), survey: Arc::new(survey), ..snapshot };
        let findings = self.pass_preflight(&snapshot.without_marks(), EXPECTED).await?;

        let (run_cx, attempt) =
            (self.run_context(&snapshot), self.attempt(Operation::Restore, options, &snapshot)?);
        let RestorePlan { tasks, reset_workers } =
            restore_tasks(&run_cx, &backup, gone, &attempt.backup, &self.reporter)
                .await
                .map_err(OperationResult::refusal)?;
        let (name, created, coming_ca) = (&cluster.name, manifest.created, backup.ca());
        let question = format!(
            "Put {name} back as it was at {created:.0}? Its API is down meanwhile, and later changes are undone."
        );
        let is_another =
            snapshot.survey.membership.ca().is_some_and(|ca| Some(ca) != coming_ca.as_deref());
        let warnings = [
            is_another.then(|| {
                "the cluster on these machines has another CA, and is replaced".to_owned()
            }),
            require_adopted(&snapshot)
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
        let work = PreparedOperation::new(snapshot, tasks, done).asking(question).by_typing(name);
        Ok(PreparedOperation { departed, findings, coming_ca, attempt: Some(attempt), ..work })
    }
}
