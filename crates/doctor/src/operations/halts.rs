//! Why a removal, an upgrade, a reboot, a change or a new control plane has stopped. The step that fails names these itself.

use crate::prelude::*;

causes! {
    DRAIN_BLOCKED {
        meaning: "A node could not be emptied in time, most often because a disruption budget allows no eviction.",
        check: "Run `kubectl get poddisruptionbudgets -A`, and look for 0 allowed disruptions.",
        fix(Safe): "Add replicas, or room for them on other nodes, or relax the budget; then run the command again. `--drain-timeout` waits longer.",
        signs: &["cannot evict pod & disruption budget"],
    }
    DRAIN_WOULD_LOSE_PODS {
        meaning: "A drain would lose pods that no controller starts again, or their emptyDir data.",
        check: "`kubectl drain NODE --ignore-daemonsets --dry-run=client` lists them.",
        fix(Destructive): "Move those pods yourself, or add `--force-drain` to delete them.",
        signs: &["cannot delete & declare no controller | not managed by replicationcontroller"],
    }
    UPGRADE_HALTED {
        meaning: "An upgrade disturbs no further node while any node or etcd member is unhealthy.",
        check: "Run `kubewright doctor`.",
        fix(Safe): "Fix that node, and run `kubewright upgrade` again: it goes on where it stopped.",
    }
    CHANGE_ROLLED_BACK {
        meaning: "A component refused its new settings, or was not healthy with them. It runs as it did before, and no further node was changed.",
        check: "The failure quotes the component's own error.",
        fix(Safe): "Correct that setting in the cluster file, or take it out, and run `kubewright apply` again.",
    }
    ROLLOUT_HALTED {
        meaning: "A reboot or a move of data takes no node out while another has gone down, etcd cannot spare it, or no other could take the VIP.",
        check: "Run `kubewright doctor`.",
        fix(Safe): "Fix that other node, and run the command again: it goes on where it stopped.",
    }
    UPDATES_UNAVAILABLE {
        meaning: "`node reboot --update` takes updates from each node's own package sources, and one node's are missing, do not answer or are for another release.",
        check: "Run `apt-get update` or `dnf makecache` on that node.",
        fix(Safe): "Point its sources at a mirror that it can reach, and disable the dead ones. To reboot without updates, leave `--update` out.",
    }
    ETCD_NOT_WHOLE {
        meaning: "etcd takes no new member while one of its members is down.",
        check: "`kubewright status` shows each control plane's etcd.",
        fix(Destructive): "Start that control plane again, or run `kubewright node remove NAME --gone` on it first.",
    }
}

rules! {}
