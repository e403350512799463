//! `preflight` and `doctor`, and the same checks before an operation.

use std::sync::Arc;

use kubewright_model::{Cluster, EventKind, Finding, Operation, Outcome, Severity};

use super::{Session, control::End, diagnosis::Occasion, operations::counted, survey::Look};

impl Session {
    /// The bundle is read first, so that a bad one is refused before any node is touched.
    pub(super) async fn survey_with_bundle(
        &self,
        cluster: &Arc<Cluster>,
        locking: Option<Operation>,
    ) -> Result<Look, End> {
        let bundle = self
            .open_bundle(&cluster.bundles)
            .await
            .map_err(|why| End::new(Outcome::BadInput, why))?;
        for (path, why) in bundle.iter().flat_map(|bundle| &bundle.skipped) {
            self.reporter.notice(Severity::Info, format!("not used: {}: {why}", path.display()));
        }
        Ok(Look { bundle, ..self.survey(cluster, locking).await? })
    }

    /// Leaves out the `expected` ids, which the operation is there to mend.
    pub(super) async fn preflight_findings(&self, look: &Look, expected: &[&str]) -> Vec<Finding> {
        let (mut findings, shortfalls) =
            tokio::join!(look.diagnose(&Occasion::Preflight), self.shortfalls(look));
        findings.extend(shortfalls);
        findings.retain(|finding| !expected.contains(&finding.id.as_str()));
        self.reporter.emit(EventKind::Findings { findings: findings.clone() });
        findings
    }

    /// The findings that do not block, if there are no others.
    pub(super) async fn pass_preflight(
        &self,
        look: &Look,
        expected: &[&str],
    ) -> Result<Vec<Finding>, End> {
        let findings = self.preflight_findings(look, expected).await;
        blocked(&findings).map_or(Ok(findings), Err)
    }

    /// Shows `more` with the findings that are on screen, and fails if any of them blocks.
    pub(super) fn add_findings(&self, shown: Vec<Finding>, more: Vec<Finding>) -> Result<(), End> {
        let has_more = !more.is_empty();
        let findings: Vec<Finding> = more.into_iter().chain(shown).collect();
        let end = blocked(&findings);
        if has_more {
            self.reporter.emit(EventKind::Findings { findings });
        }
        end.map_or(Ok(()), Err)
    }

    pub(super) async fn check(
        &self,
        cluster: &Arc<Cluster>,
        occasion: Occasion,
    ) -> Result<End, End> {
        if let Occasion::Preflight = occasion {
            let look = self.survey_with_bundle(cluster, None).await?;
            let findings = self.pass_preflight(&look, &[]).await?;
            self.add_findings(findings, self.find_edits(&look, false).await)?;
        } else {
            // A cluster can be ill long after its bundle has been put away.
            let (bundle, look) =
                tokio::join!(self.open_bundle(&cluster.bundles), self.survey(cluster, None));
            let look = Look { bundle: bundle.ok().flatten(), ..look? };
            let (mut findings, edits) = tokio::join!(
                self.diagnose_with_diffs(&look, &occasion),
                self.find_edits(&look, true)
            );
            // An edit stands in the way of `apply`, but is no illness.
            findings.extend(
                edits.into_iter().map(|edit| Finding { severity: Severity::Warning, ..edit }),
            );
            let end = blocked(&findings);
            self.reporter.emit(EventKind::Findings { findings });
            end.map_or(Ok(()), Err)?;
        }
        Ok(End::new(Outcome::Succeeded, "No problems found."))
    }

    /// Whether the bundle and the other sources are enough for each node.
    async fn shortfalls(&self, look: &Look) -> Vec<Finding> {
        let mut shortages = self.site(look).shortages(&self.reporter).await;
        // The command that mends a bundle is run on another machine, in a copy of this folder.
        let here = std::env::current_dir().unwrap_or_default();
        for path in shortages.iter_mut().filter_map(|shortage| shortage.bundle.as_mut()) {
            *path = path.strip_prefix(&here).unwrap_or(path).to_owned();
        }
        kubewright_doctor::supply(&look.cluster, &shortages)
    }
}

fn blocked(findings: &[Finding]) -> Option<End> {
    let count = findings.iter().filter(|finding| finding.blocks()).count();
    (count > 0).then(|| {
        End::new(Outcome::Blocked, format!("{} to mend first.", counted(count, "problem")))
    })
}
