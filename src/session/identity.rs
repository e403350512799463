//! Keeps the jump host's note of which cluster the file means, and holds operations to it.

use kubewright_model::Standing;
use kubewright_node::files::sha256;

use super::prelude::*;

const FOREIGN: [FindingId; 3] =
    [finding::RECORD_TOO_NEW, finding::FOREIGN_CLUSTER, finding::CLUSTER_CA_CHANGED];

impl ClusterSnapshot {
    /// How the file has fallen behind the cluster, apart from the nodes in `except`.
    pub(super) fn staleness(&self, except: &[String]) -> Option<String> {
        let listed = self.survey.live.iter().flat_map(|live| &live.nodes);
        listed.filter(|live| live.ready).find_map(|live| {
            let name = &live.name;
            let Some(node) = self.cluster.node(name) else {
                return (live.control_plane && !except.contains(name)).then(|| {
                    format!(
                        "the control plane {name} is missing from the file. Put it back, or run \
                         `kubewright node remove {name}`"
                    )
                });
            };
            let is_another =
                self.machines.contains_key(name) && !self.survey.membership.is_member(name);
            let address = live.address.filter(|it| Some(*it) != self.survey.address_of(node))?;
            is_another.then(|| {
                format!(
                    "{name} runs at {address}, and the file's {} is another machine",
                    node.address
                )
            })
        })
    }

    /// The settings that the file has changed, though a running cluster cannot.
    pub(super) async fn changed_settings(&self) -> Option<String> {
        let findings = self.findings_of_survey().await;
        let change =
            findings.iter().find(|it| it.id == finding::CLUSTER_SETTINGS_DIFFER && it.blocks())?;
        Some(format!(
            "put the running settings back in the file first: {}",
            change.evidence.join("; ")
        ))
    }

    /// A machine with Kubernetes on it that is not ours to reset.
    pub(super) fn unmanaged<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Option<&'a String> {
        let membership = &self.survey.membership;
        names.into_iter().find(|name| {
            matches!(membership.standing(name), Standing::Ours | Standing::HalfJoined)
                && !membership.is_managed(name)
        })
    }
}

impl Session {
    /// Refuses, with the findings that say why, if one of the machines belongs elsewhere.
    pub(super) async fn require_one_cluster(
        &self,
        snapshot: &ClusterSnapshot,
    ) -> SessionResult<()> {
        let Some((name, mismatch)) = snapshot.survey.membership.foreign().next() else {
            return Ok(());
        };
        let mut findings = snapshot.findings_of_survey().await;
        findings.retain(|finding| FOREIGN.contains(&finding.id));
        self.reporter.emit(EventKind::Findings { findings });
        let address = snapshot.cluster.node(name).map_or("", |node| &node.address);
        Err(OperationResult::refusal(format!(
            "the machine at {address}, which the file calls {name}, {mismatch}"
        )))
    }

    pub(super) fn pin(&self, cluster: &str, cas: Vec<String>) {
        if let (Err(why), None) = (self.store.set_known_cas(cluster, cas), &self.store.unwritable) {
            self.reporter
                .notice(Severity::Warning, format!("the cluster's CA was not noted: {why}"));
        }
    }

    /// Notes a cluster that is seen whole for the first time, or has been rebuilt under its old workers.
    pub(super) fn pin_on_sight(&self, snapshot: &ClusterSnapshot) {
        let (membership, known) = (&snapshot.survey.membership, &snapshot.survey.known_cas);
        let is_ours = |name: &String| membership.is_member(name) && membership.is_claimed(name);
        let is_seen_whole =
            snapshot.cluster.nodes.iter().all(|node| snapshot.machines.contains_key(&node.name));
        let is_sure = !snapshot.cluster.adopt
            && membership.in_doubt().is_none()
            && (is_seen_whole || !known.is_empty())
            && snapshot.cluster.control_planes().any(|node| is_ours(&node.name));
        if let Some(ca) = membership.ca().filter(|ca| is_sure && !known.iter().any(|it| it == ca)) {
            self.pin(
                &snapshot.cluster.name,
                known.iter().cloned().chain([ca.to_owned()]).collect(),
            );
        }
    }

    /// For a confirmed operation: from now on the file means what is on these machines, and `coming`.
    pub(super) fn pin_on_consent(&self, snapshot: &ClusterSnapshot, coming: Option<String>) {
        let has_all = snapshot
            .cluster
            .control_planes()
            .all(|node| snapshot.machines.contains_key(&node.name));
        let mut cas = match snapshot.survey.membership.ca() {
            Some(ca) => vec![ca.to_owned()],
            None if has_all => Vec::new(),
            None => snapshot.survey.known_cas.clone(),
        };
        cas.extend(coming.filter(|ca| !cas.contains(ca)));
        self.pin(&snapshot.cluster.name, cas);
    }

    /// For a build that has ended, and may have made the CA.
    pub(super) async fn pin_as_built(&self, snapshot: &ClusterSnapshot) {
        let acting = snapshot
            .survey
            .acting(&snapshot.cluster)
            .and_then(|node| snapshot.machines.get(&node.name));
        let Some(machine) = acting else { return };
        if let Ok(Some(ca)) = machine.read_file("/etc/kubernetes/pki/ca.crt").await {
            self.pin(&snapshot.cluster.name, vec![sha256(&ca.content)]);
        }
    }
}
