//! Who held the VIP when, from each kernel's own account of its addresses. No moment goes unsampled.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kubewright_lab::{Lab, Node, VIP};

const LOG: &str = "/run/vip-watch";
/// In a VRRP handover the old holder lets go on hearing the new one. Two that do not hear each other both stay.
const HANDOVER: Duration = Duration::from_millis(500);

pub struct Watch {
    masters: Vec<Node>,
    at_first: BTreeSet<Node>,
}

impl Watch {
    pub fn start(lab: &Lab) -> Result<Self> {
        let (masters, mut at_first) = (lab.masters(), BTreeSet::new());
        for &node in &masters {
            let held = node.sh(&format!(
                "systemd-run --quiet --unit vip-watch --service-type exec --nice -20 \
                 -p StandardOutput=file:{LOG} ip -tshort -oneline monitor address
                 ip -o address show to {VIP}"
            ))?;
            at_first.extend((!held.is_empty()).then_some(node));
        }
        Ok(Self { masters, at_first })
    }

    /// Fails if two nodes held the VIP for longer than a handover takes. Gives how often it was taken or dropped.
    pub fn finish(self) -> Result<usize> {
        let mut events = Vec::new();
        for node in self.masters {
            let log = node.sh(&format!(
                "systemctl --quiet is-active vip-watch
                 grep -F ' {VIP}/' {LOG} | tr -d '[]' | while read -r time what _; do
                     echo \"$(date -d \"$time\" +%s%6N) $what\"
                 done"
            ))?;
            for (time, what) in log.lines().filter_map(|line| line.split_once(' ')) {
                let time = time.parse().with_context(|| format!("{node} logged: {log}"))?;
                events.push((Duration::from_micros(time), node, what != "Deleted"));
            }
        }
        events.sort();
        let (mut holders, mut shared_since, mut longest) = (self.at_first, None, Duration::ZERO);
        ensure!(holders.len() <= 1, "{holders:?} held the VIP from the start");
        for &(time, node, holds) in &events {
            if holds {
                holders.insert(node)
            } else {
                holders.remove(&node)
            };
            longest = longest.max(time - shared_since.unwrap_or(time));
            shared_since = shared_since.or(Some(time)).filter(|_| holders.len() > 1);
        }
        eprintln!("         VIP: {} changes; longest with two holders: {longest:?}", events.len());
        ensure!(holders.len() == 1 && longest < HANDOVER, "the VIP was held so: {events:?}");
        Ok(events.len())
    }
}
