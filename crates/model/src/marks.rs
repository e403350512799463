//! Holds the marks of unfinished operations to what the nodes run now.

use std::collections::BTreeMap;

use crate::{Cluster, Facts, Goal, LiveNode, Standing, Survey, Unfinished, Version};

impl Survey {
    /// Of the nodes that belong to no other cluster.
    pub fn own_facts(&self) -> impl Iterator<Item = (&String, &Facts)> {
        self.facts.iter().filter(|(name, _)| self.membership.mismatch(name).is_none())
    }

    /// Whether some run is at work on a node.
    pub fn is_locked(&self) -> bool {
        self.facts.values().any(|facts| facts.locked)
    }

    /// The operations that were begun and have not ended, the latest first.
    pub fn unfinished(&self, cluster: &Cluster) -> Vec<&Unfinished> {
        let mut marks = Vec::from_iter(self.own_facts().flat_map(|(_, facts)| &facts.unfinished));
        marks.retain(|mark| mark.cluster == cluster.name);
        marks.sort_by_key(|mark| (mark.since, mark.revision));
        let latest = BTreeMap::from_iter(marks.into_iter().map(|mark| (mark.key(), mark)));
        let mut open = Vec::from_iter(latest.into_values());
        open.retain(|mark| !self.has_outlived(mark, cluster));
        open.sort_by_key(|mark| std::cmp::Reverse(mark.since));
        open
    }

    /// Whether what the operation was for holds, so that `apply` can do the rest.
    pub fn has_reached(&self, mark: &Unfinished, cluster: &Cluster) -> bool {
        let is_released = |name: &String| {
            !self.membership.is_claimed(name)
                && !matches!(self.membership.standing(name), Standing::Ours | Standing::HalfJoined)
        };
        let is_ready = |name: &str| {
            let live = self.live.as_ref().and_then(|live| live.node(name));
            self.membership.is_member(name) && live.is_some_and(|node| node.ready)
        };
        match &mark.goal {
            Goal::Upgrade { to, .. } => self.runs_only(*to, cluster),
            Goal::Leave { nodes, for_good } => nodes.iter().all(|name| {
                is_released(name)
                    && self.live.as_ref().is_some_and(|live| live.node(name).is_none())
                    && !(*for_good && cluster.node(name).is_some())
            }),
            Goal::Delete => self.facts.keys().all(is_released),
            Goal::Restore => mark.committed && cluster.nodes.iter().all(|it| is_ready(&it.name)),
            Goal::Renew => cluster.control_planes().all(|node| {
                let issued = self.facts.get(&node.name).and_then(|facts| facts.kube.issued);
                issued.is_some_and(|issued| issued > mark.since)
            }),
            Goal::Reboot { .. } | Goal::Other => false,
        }
    }

    fn runs_only(&self, version: Version, cluster: &Cluster) -> bool {
        self.live.as_ref().is_some_and(|live| live.versions(cluster).keys().eq([&version]))
    }

    fn has_outlived(&self, mark: &Unfinished, cluster: &Cluster) -> bool {
        // A node that was away when the operation ended still has its mark.
        let was_cleared = mark.marked.iter().any(|name| {
            let has_it = |it: &Unfinished| it.key() == mark.key() && it.since == mark.since;
            self.membership.is_claimed(name)
                && self.facts.get(name).is_some_and(|facts| !facts.unfinished.iter().any(has_it))
        });
        let was_done_otherwise =
            mark.furthest_step < mark.last_own_step && self.has_reached(mark, cluster);
        let filed = cluster.kubernetes.version;
        let was_undone = matches!(mark.goal, Goal::Upgrade { to, .. } if to != filed)
            && self.runs_only(filed, cluster);
        let is_drained = self.live.iter().flat_map(|live| &live.nodes).any(LiveNode::is_drained);
        was_cleared || (was_done_otherwise || was_undone) && !is_drained
    }
}
