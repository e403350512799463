//! When things happened in one `apply`, in seconds since its process was started.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use kubewright_model::{Event, EventKind, Phase};

/// In seconds since 1970: the clock of the events, and of the nodes' journals.
pub fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

pub struct Timeline {
    pub started: f64,
    pub ended: f64,
    pub events: Vec<Event>,
}

/// A step at work on one node.
#[derive(Debug, PartialEq)]
pub struct Span {
    pub node: String,
    pub phase: Phase,
    pub step: String,
    pub start: f64,
    pub end: f64,
}

impl Timeline {
    pub fn seconds(&self) -> f64 {
        self.ended - self.started
    }

    pub fn at(&self, event: &Event) -> f64 {
        event.time.as_microsecond() as f64 / 1e6 - self.started
    }

    pub fn last(&self, is_meant: impl Fn(&Event) -> bool) -> Option<f64> {
        self.events.iter().rev().find(|event| is_meant(event)).map(|event| self.at(event))
    }

    /// When the last node was through with `step`.
    pub fn done_with(&self, step: &str) -> Option<f64> {
        self.last(|event| {
            matches!(event.kind, EventKind::StepDone { .. })
                && event.step.is_some_and(|it| it.as_str() == step)
        })
    }

    /// The steps that changed something, as `NODE/STEP`.
    pub fn changed(&self) -> Vec<String> {
        let changed = EventKind::StepDone { changed: true };
        let name =
            |event: &Event| Some(format!("{}/{}", event.node.as_ref()?, event.step.as_ref()?));
        self.events.iter().filter(|event| event.kind == changed).filter_map(name).collect()
    }

    /// The steps that were started and done, in the order of their starts.
    pub fn spans(&self) -> Vec<Span> {
        let (mut running, mut spans) = (BTreeMap::new(), Vec::new());
        for event in &self.events {
            let (Some(node), Some(phase), Some(step)) = (&event.node, event.phase, &event.step)
            else {
                continue;
            };
            match event.kind {
                EventKind::StepStarted { .. } => drop(running.insert((node, step), self.at(event))),
                EventKind::StepDone { .. } => {
                    spans.extend(running.remove(&(node, step)).map(|start| {
                        let (node, step) = (node.clone(), *step);
                        Span { node, phase, step: step.to_string(), start, end: self.at(event) }
                    }))
                }
                _ => {}
            }
        }
        spans.sort_by(|a, b| a.start.total_cmp(&b.start));
        spans
    }

    /// For how long each phase had a step at work on some node. Phases overlap.
    pub fn phases(&self) -> BTreeMap<Phase, f64> {
        let (mut busy, mut counted_until) = (BTreeMap::new(), BTreeMap::new());
        for Span { phase, start, end, .. } in self.spans() {
            let until = counted_until.entry(phase).or_insert(start);
            *busy.entry(phase).or_default() += (end - start.max(*until)).max(0.0);
            *until = end.max(*until);
        }
        busy
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn joins(marks: &[(&str, &str, u8)]) -> serde_json::Result<Timeline> {
        let event = |(node, kind, second): &(&str, &str, u8)| {
            serde_json::from_value(json!({
                "v": 1, "seq": 1, "time": format!("1970-01-01T00:01:{second:02}Z"), "node": node,
                "phase": "join", "step": "join", "type": kind, "title": "", "changed": *node == "a",
            }))
        };
        let events = marks.iter().map(event).collect::<Result<_, _>>()?;
        Ok(Timeline { started: 60.0, ended: 120.0, events })
    }

    #[test]
    fn a_phase_counts_neither_its_overlaps_nor_its_gaps() -> serde_json::Result<()> {
        let timeline = joins(&[
            ("a", "step-started", 1),
            ("b", "step-started", 2),
            ("b", "step-done", 3),
            ("a", "step-done", 5),
            ("c", "step-started", 8),
            ("c", "step-done", 9),
            ("skipped", "step-done", 10),
        ])?;
        assert_eq!(timeline.phases()[&Phase::Join], 5.0);
        assert_eq!(timeline.spans().len(), 3);
        assert_eq!((timeline.done_with("join"), timeline.done_with("init")), (Some(10.0), None));
        assert_eq!(timeline.changed(), ["a/join"]);
        Ok(())
    }
}
