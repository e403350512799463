//! etcd's membership and data.

causes! {
    ETCD_QUORUM_LOST "etcd-quorum-lost" {
        meaning: "Half or more of etcd's members are down, so the cluster can change nothing.",
        check: "Count the control planes on which etcd runs.",
        fix(Destructive): "Bring the missing members back. Only if that cannot be done, rebuild etcd from a survivor's data with `--force-new-cluster`, and join the others again.",
        signs: [
            "etcdserver: no leader | failed to commit proposal | raft no leader | quorum is not active",
            "failed to publish local member to cluster through raft",
            "/health & no leader",
        ],
    }
    ETCD_STALE_MEMBER "etcd-stale-member" {
        meaning: "etcd still lists a member whose node was reset or removed.",
        check: "`etcdctl member list` shows it, and its node runs no etcd. If it does run one, suspect a firewall.",
        fix(Destructive): "Take a snapshot, make sure of the quorum, remove the member, and join the node again.",
        signs: [
            "failed to get etcd status | etcd cluster is not healthy | not enough started members | etcdserver: unhealthy cluster",
            "failed to dial endpoint & maintenance client",
            "peer urls already exists | has already been bootstrapped | member count is unequal",
            "error validating peerurls | failed to check etcd cluster | error adding member & context deadline | unmatched | exists",
        ],
    }
    ETCD_LEARNER_NOT_SYNCING "etcd-learner-not-syncing" {
        meaning: "A joining etcd member never caught up with the leader.",
        check: "Try port 2380 in both directions, and see whether the new etcd started. A few such warnings during a join are normal.",
        fix(Destructive): "Open the path between the members, remove the learner, reset that node and join it again.",
        signs: [
            "can only promote a learner member | rpc not supported for learner",
            "learner & not ready to be promoted | is not started | was not promoted",
            "promoting the learner & failed | error",
            "the etcd member & is not started",
            "learner is not ready | learner is not yet ready",
        ],
    }
    ETCD_CONCURRENT_JOIN "etcd-concurrent-join" {
        meaning: "etcd takes one new member at a time, and another is still joining.",
        check: "`etcdctl member list` shows a learner.",
        fix(Safe): "Let that join end, then try again.",
        signs: ["too many learner members"],
    }
    ETCD_STALE_DATA_DIR "etcd-stale-data-dir" {
        meaning: "/var/lib/etcd holds data from an earlier cluster.",
        check: "Its cluster id differs from that of the other members.",
        fix(Destructive): "On that node alone, move /var/lib/etcd aside and join it again.",
        signs: [
            "diravailable--var-lib-etcd | /var/lib/etcd is not empty",
            "cluster id mismatch | member has been permanently removed | data-dir used by this member must be removed",
            "cluster_id_mismatch | couldnt find local name",
        ],
    }
    ADVERTISE_ADDRESS_NOT_LOCAL "advertise-address-not-local" {
        meaning: "The address that the node is to be known by is on none of its interfaces.",
        check: "Compare it with `ip -4 address`: it may be a NAT address, an old lease or the VIP.",
        fix(Disruptive): "Give the node that address back, or set `clusterAddress` to one that it has before it joins.",
        signs: ["listen tcp & cannot assign requested address", "node ip & not found in the hosts network interfaces"],
    }
}
