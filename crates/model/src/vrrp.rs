//! Whether a control plane could take the VIP.

/// keepalived on one node, as [`Probe::Vrrp`](crate::Probe::Vrrp) reports it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vrrp {
    /// Of keepalived and haproxy.
    pub stopped: Vec<String>,
    pub in_fault: bool,
    /// The checks that must pass before it takes the VIP, and do not.
    pub failing: Vec<String>,
}

impl Vrrp {
    pub fn parse(report: &str) -> Self {
        let all = |tag: &str| -> Vec<String> {
            report.lines().filter_map(|line| line.strip_prefix(tag)).map(str::to_owned).collect()
        };
        let in_fault = all("state ") == ["FAULT"];
        Self { stopped: all("stopped "), in_fault, failing: all("failing ") }
    }

    /// It stands back for no reason, and will until it is restarted.
    pub fn is_stuck(&self) -> bool {
        self.in_fault && self.failing.is_empty() && self.stopped.is_empty()
    }

    /// Why the node could not take the VIP now.
    pub fn obstacle(&self) -> Option<String> {
        if let Some(unit) = self.stopped.first() {
            return Some(format!("{unit} is not running"));
        }
        self.in_fault.then(|| match self.failing.first() {
            Some(check) => format!("keepalived's check {check} fails"),
            None => "keepalived is stuck in its FAULT state, though every check passes".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_without_a_failing_check_is_stuck() {
        assert!(Vrrp::parse("state FAULT\n").is_stuck());
        let waiting = Vrrp::parse("state FAULT\nfailing haproxy_alive\n");
        assert!(!waiting.is_stuck() && waiting.obstacle().unwrap().contains("haproxy_alive"));
        assert_eq!(Vrrp::parse("state BACKUP\n").obstacle(), None);
        assert_eq!(Vrrp::parse("stopped haproxy\n").obstacle().unwrap(), "haproxy is not running");
    }
}
