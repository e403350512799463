//! etcd's members, and what the cluster can afford to lose.

use kubewright_model::EtcdMember;

use crate::framework::prelude::*;

/// Each member, and whether it is healthy.
pub(crate) struct Quorum(pub(crate) Vec<(EtcdMember, bool)>);

/// By its address only until it has a name: a dead node's address may have gone to another.
pub(crate) fn is_member_of(member: &EtcdMember, node: &Node, run_cx: &RunContext) -> bool {
    member.name == node.name
        || member.name.is_empty() && run_cx.address(node).is_ok_and(|it| member.is_at(it))
}

impl Quorum {
    pub(crate) async fn of(run_cx: &RunContext) -> Outcome<Self> {
        run_cx.machine(&run_cx.acting()?.name)?.etcd_health().await.map(Self)
    }

    fn voters(&self) -> impl Iterator<Item = &(EtcdMember, bool)> {
        self.0.iter().filter(|(member, _)| !member.learner)
    }

    /// The names of the voters that are not healthy.
    pub(crate) fn ailing(&self) -> Vec<&str> {
        self.voters().filter(|(_, healthy)| !healthy).map(|(member, _)| &*member.name).collect()
    }

    /// Whether writes go on while one more member restarts.
    pub(crate) fn can_spare_one(&self) -> bool {
        let voters = self.voters().count();
        (voters - self.ailing().len()).saturating_sub(1) > voters / 2
    }

    /// Fails if restarting the members in turn would cost a quorum that the cluster was built to keep.
    /// Those that are down and `revived` go first, and so count as up.
    pub(crate) fn check_restarts(&self, revived: impl Fn(&str) -> bool) -> Outcome {
        let (voters, mut down) = (self.voters().count(), self.ailing());
        down.retain(|name| !revived(name));
        if down.is_empty() || (voters - down.len()).saturating_sub(1) > voters / 2 {
            return Ok(());
        }
        Err(failure!(
            "etcd on {} is down, so restarting another member would cost its quorum. Fix or remove that \
             node first",
            down.join(" and ")
        ))
    }

    /// Fails unless more than half of the voters that stay are healthy.
    pub(crate) fn check_removal(&self, leaves: impl Fn(&EtcdMember) -> bool) -> Outcome {
        let staying: Vec<_> = self.voters().filter(|(member, _)| !leaves(member)).collect();
        let ailing: Vec<&str> =
            staying.iter().filter(|(_, healthy)| !healthy).map(|(m, _)| &*m.name).collect();
        if staying.len() - ailing.len() > staying.len() / 2 {
            return Ok(());
        }
        let message = match staying.len() {
            0 => {
                "that would remove etcd's last member; `kubewright reset --all` deletes the cluster"
                    .into()
            }
            count => format!(
                "that would cost etcd its quorum: of the {count} members that would stay, {} is down. \
                 Fix or remove that first",
                ailing.join(" and ")
            ),
        };
        Err(Failure::new(message))
    }
}

/// Says why restarting a control plane will stop the API, if it will.
pub async fn outage_warning(run_cx: &RunContext) -> Option<String> {
    let quorum = Quorum::of(run_cx).await.ok().filter(|quorum| !quorum.can_spare_one())?;
    let working = quorum.voters().count() - quorum.ailing().len();
    Some(format!(
        "there will be an outage: with only {working} of etcd's members working, the API stops while one restarts"
    ))
}

/// etcd admits no member while another is down, and kubeadm would find that out only halfway.
pub(crate) struct RoomInEtcd;

async fn obstacle(cx: &Context<'_>) -> Outcome<Option<String>> {
    let quorum = Quorum::of(cx.run_cx).await?;
    let ailing = quorum.ailing();
    Ok((!ailing.is_empty()).then(|| format!("{} is down", ailing.join(" and "))))
}

#[async_trait]
impl Step for RoomInEtcd {
    const TITLE: &'static str = "checking that etcd can take a member";
    const PROVES_ITSELF: bool = true;

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        if cx.run_cx.survey.live.is_none() || cx.facts.kube.is_touched() || cx.has_joined().await? {
            return Ok(Inspection::Done);
        }
        Ok(pending("wait for etcd to be whole", obstacle(cx).await))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let whole = cx.wait("etcd to be whole", Duration::from_secs(20), || obstacle(cx)).await;
        whole.map_err(|failure| failure.caused_by(finding::ETCD_NOT_WHOLE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Capitals are healthy.
    fn quorum(members: &str) -> Quorum {
        let member = |name: char| EtcdMember { name: name.to_string(), ..EtcdMember::default() };
        Quorum(members.chars().map(|name| (member(name), name.is_uppercase())).collect())
    }

    #[test]
    fn a_removal_must_leave_a_healthy_majority() {
        let allows = |members, leaving: &str| {
            quorum(members).check_removal(|member| leaving.contains(&member.name)).is_ok()
        };
        assert!(allows("ABC", "A") && allows("aBC", "a") && allows("AB", "A"));
        assert!(allows("aBCDE", "B") && allows("ABC", "AB"));
        assert!(!allows("aBC", "B") && !allows("A", "A") && !allows("abCDE", "C"));
    }

    #[test]
    fn a_restart_needs_a_healthy_majority_without_it() {
        let spares =
            ["A", "AB", "aBC", "ABC", "aBCDE"].map(|members| quorum(members).can_spare_one());
        assert_eq!(spares, [false, false, false, true, true]);
    }
}
