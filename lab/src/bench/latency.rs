//! How many round trips in sequence a rerun takes: the time that a slow link adds, over that link's round trip.

use std::{ops::RangeInclusive, path::Path};

use anyhow::{Context, Result, ensure};
use kubewright_model::EventKind;

use super::{
    Product, relay,
    report::{Report, Required, Samples},
    timeline::Timeline,
};
use crate::{Lab, Node, Run, files, paths, servers::Server};

const ROUND_TRIP_MS: u32 = 100;
const STAGES: [&str; 5] = ["login", "lock and survey", "preflight", "plan", "the rest"];

/// The reruns over one link, in seconds.
#[derive(Default)]
struct Reruns {
    stages: [Samples; STAGES.len()],
    after_login: Samples,
}

pub fn measure(
    lab: &Lab,
    product: &Product,
    this: &Path,
    rounds: RangeInclusive<u8>,
    report: &mut Report,
) -> Result<()> {
    let config = paths::home().join(".ssh/config");
    let detour =
        |node: Node| format!("Host {}\nHostName {}\n", node.address(), relay::entrance(node));
    files::write(&config, lab.nodes().into_iter().map(detour).collect::<String>())?;
    let (mut near, mut far) = (Reruns::default(), Reruns::default());
    let rerun = |round_trip_ms: u32, name: &str| {
        let _relay = start_relay(lab, this, round_trip_ms)?;
        product.rerun(lab, &format!("latency-{round_trip_ms}ms-{name}"))
    };
    // The first run meets the host keys under the relay's addresses.
    let measured = rerun(0, "first").and_then(|_| {
        rounds.into_iter().try_for_each(|round| {
            near.add(lab, &rerun(0, &round.to_string())?)?;
            far.add(lab, &rerun(ROUND_TRIP_MS, &round.to_string())?)
        })
    });

    let round_trips = |near: &Samples, far: &Samples| {
        Some((far.median()? - near.median()?) * 1000.0 / f64::from(ROUND_TRIP_MS))
    };
    report
        .heading(&format!("The rerun through a relay, with no delay and with {ROUND_TRIP_MS} ms"));
    for (stage, (near, far)) in STAGES.iter().zip(near.stages.iter().zip(&far.stages)) {
        let count = round_trips(near, far).map(|count| format!("{count:4.1} round trips: "));
        let times = format!("{}, and {}", near.shown(2, "s"), far.shown(2, "s"));
        report.detail(stage, count.unwrap_or_default() + &times);
    }
    report.detail("After login, with no delay", near.after_login.shown(2, "s"));
    report.detail("After login, with the delay", far.after_login.shown(2, "s"));
    let count = round_trips(&near.after_login, &far.after_login);
    report.judge("Rerun, round trips in sequence after login", count, Required::Under(25.0), "10");
    files::remove(&config).and(measured)
}

fn start_relay(lab: &Lab, this: &Path, round_trip_ms: u32) -> Result<Server> {
    let nodes = lab.nodes();
    lab.on_jump(|place| {
        let mut relay = (place.launch)(this.as_ref());
        relay
            .args(["relay", &round_trip_ms.to_string()])
            .args(nodes.iter().map(ToString::to_string));
        Server::start(place, "relay", &mut relay, || {
            let listening = lab.jump("ss").arg("-Hltn").checked()?;
            let is_open = |node| listening.contains(&format!("{}:", relay::entrance(node)));
            ensure!(nodes.iter().copied().all(is_open), "these listen: {listening}");
            Ok(())
        })
    })
}

impl Reruns {
    fn add(&mut self, lab: &Lab, run: &Timeline) -> Result<()> {
        let login = logged_in(lab, run)?;
        let reached = |is_meant: fn(&EventKind) -> bool| {
            run.last(|event| is_meant(&event.kind)).context("the rerun left out a stage")
        };
        let marks = [
            0.0,
            login,
            reached(|kind| matches!(kind, EventKind::Probed { .. }))?,
            reached(|kind| matches!(kind, EventKind::Findings { .. }))?,
            reached(|kind| matches!(kind, EventKind::Planned { .. }))?,
            run.seconds(),
        ];
        for (stage, ends) in self.stages.iter_mut().zip(marks.windows(2)) {
            stage.add(ends[1] - ends[0]);
        }
        self.after_login.add(run.seconds() - login);
        Ok(())
    }
}

/// When the first sshd accepted the run's key, by its own journal.
fn logged_in(lab: &Lab, run: &Timeline) -> Result<f64> {
    let mut times = Vec::new();
    for node in lab.nodes() {
        let journal = node.sh("journalctl --sync; journalctl -t sshd -n 100 -o short-unix")?;
        times.extend(acceptances(&journal).filter(|time| *time > run.started));
    }
    Ok(times.into_iter().reduce(f64::min).context("no sshd logged the login")? - run.started)
}

fn acceptances(journal: &str) -> impl Iterator<Item = f64> {
    let lines = journal.lines().filter(|line| line.contains("Accepted publickey"));
    lines.filter_map(|line| line.split(' ').next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_accepted_key_is_a_login() {
        let journal = "10.250000 a sshd[1]: Accepted publickey for root from 192.0.2.1\n\
                       11.000000 a sshd[1]: pam_unix(sshd:session): session opened";
        assert_eq!(Vec::from_iter(acceptances(journal)), [10.25]);
    }
}
