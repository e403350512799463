//! `certs check` and `certs renew`.

use futures::future::try_join_all;
use kubewright_doctor::EXPIRY_WARNING;
use kubewright_model::CertificateStatus;
use kubewright_steps::renewal_tasks;

use super::{PreparedOperation, require_current};
use crate::session::prelude::*;

async fn certificates(snapshot: &ClusterSnapshot) -> Result<Vec<CertificateStatus>, Failure> {
    let nodes = snapshot.cluster.nodes.iter();
    let reached =
        nodes.filter_map(|node| Some(snapshot.machines.get(&node.name)?.certificates(&node.name)));
    Ok(try_join_all(reached).await?.concat())
}

fn verdict(certificates: &[CertificateStatus], missed: &[&str], now: Timestamp) -> OperationResult {
    let Some(first) = certificates.iter().min_by_key(|it| it.expires) else {
        return OperationResult::new(
            Outcome::Blocked,
            "No certificates were found on any node that was reached.",
        );
    };
    let (what, day) = (format!("{} on {}", first.path, first.node), first.expires.strftime("%F"));
    let advice = match first.authority {
        true => "It is an authority, which kubewright does not replace.",
        false => "Run `kubewright certs renew`.",
    };
    let (mut outcome, mut message) = match first.expires {
        end if end <= now => (Outcome::Blocked, format!("{what} expired on {day}. {advice}")),
        end if end < now + EXPIRY_WARNING => {
            (Outcome::Succeeded, format!("{what} expires on {day}. {advice}"))
        }
        _ => (Outcome::Succeeded, format!("No certificate expires before {day}.")),
    };
    if !missed.is_empty() {
        outcome = Outcome::Blocked;
        message += &format!(" {} could not be checked.", missed.join(", "));
    }
    OperationResult::new(outcome, message)
}

impl Session {
    pub(in crate::session) async fn check_certificates(
        &self,
        cluster: &Arc<Cluster>,
    ) -> SessionResult {
        let snapshot = self.survey(cluster, None).await?;
        let certificates = certificates(&snapshot).await?;
        self.refresh_kubeconfig(&snapshot).await;
        let missed: Vec<&str> = snapshot.survey.unreachable.keys().map(String::as_str).collect();
        let end = verdict(&certificates, &missed, Timestamp::now());
        self.reporter.emit(EventKind::Certificates { certificates });
        Ok(end)
    }

    pub(super) async fn prepare_renewal(
        &self,
        cluster: &Arc<Cluster>,
    ) -> SessionResult<PreparedOperation> {
        let snapshot = self.survey(cluster, Some(Operation::RenewCerts)).await?;
        self.require_one_cluster(&snapshot).await?;
        require_current(&snapshot, &[])?;
        let tasks = renewal_tasks(
            &self.run_context(&snapshot),
            &certificates(&snapshot).await?,
            &self.reporter,
        )
        .await
        .map_err(OperationResult::refusal)?;
        let name = &cluster.name;
        let question =
            self.with_outage(format!("Renew the certificates of {name}?"), &snapshot).await;
        let done =
            format!("The certificates of {name} are renewed, and its kubeconfigs with them.");
        Ok(PreparedOperation::new(snapshot, tasks, done).asking(question))
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn warns_a_month_ahead_and_blocks_once_expired() {
        let now = Timestamp::UNIX_EPOCH;
        let judged = |days: i64| {
            let expires = now + SignedDuration::from_hours(24 * days);
            let one =
                CertificateStatus { node: "a".into(), path: "p".into(), expires, authority: false };
            let end = verdict(&[one], &[], now);
            (end.outcome, end.message.contains("certs renew"))
        };
        assert_eq!(judged(31), (Outcome::Succeeded, false));
        assert_eq!(judged(29), (Outcome::Succeeded, true));
        assert_eq!(judged(-1), (Outcome::Blocked, true));
    }
}
