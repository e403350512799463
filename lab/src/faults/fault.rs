//! What describes a fault.

/// Where a drill plants a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Worker,
    /// A control plane that does not hold the VIP.
    Standby,
    Majority,
    ControlPlanes,
    /// A bare machine that is about to be added to the cluster.
    Spare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    /// The doctor's own.
    Remedy,
    RemedyThenApply,
    /// The doctor's own, which a bare `--fix --yes` must leave undone.
    Decision,
    /// The doctor can only advise, so `undo` fixes it.
    Hand,
}

/// The scripts run on the node, with `$VIP` and the node's own `$ADDRESS` set.
#[derive(Debug)]
pub struct Fault {
    /// The id of its finding, and after a dot, what sets it apart from others with that finding.
    pub name: &'static str,
    pub place: Place,
    pub cure: Cure,
    pub plant: &'static str,
    /// Fails while the fault is there, and succeeds once it is not, without asking kubewright.
    pub works: &'static str,
    /// Takes away whatever the cure leaves of the fault.
    pub undo: &'static str,
}
