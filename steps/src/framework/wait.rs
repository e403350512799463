//! Waiting for something to hold, for a limited time.

use std::time::Duration;

use kubewright_model::Failure;
use tokio::time::Instant;

use super::outcome::Outcome;

const POLL: Duration = Duration::from_millis(400);
const SLOWEST_POLL: Duration = Duration::from_secs(3);
/// An overloaded node starts everything late, so it is given the limit up to this many times.
const MOST_ROUNDS: u32 = 3;
/// Above this, work spends more time in the queue than on a processor.
const LOAD_PER_CPU: f64 = 2.0;

/// Describes the load, if this text of `/proc/loadavg` is too much for the processors.
pub(crate) fn overload(loadavg: &str, cpus: u32) -> Option<String> {
    let load: f64 = loadavg.split_whitespace().next()?.parse().ok()?;
    (load > LOAD_PER_CPU * f64::from(cpus))
        .then(|| format!("the node is overloaded (load {load:.1} on {cpus} CPU(s))"))
}

/// Asks until `problem` finds none. Its errors count as problems too, since what it asks may still be starting.
pub(crate) async fn until<T, O>(
    goal: &str,
    limit: Duration,
    problem: impl Fn() -> T,
    overload: impl Fn() -> O,
    tell: impl Fn(&str),
) -> Outcome
where
    T: Future<Output = Outcome<Option<String>>>,
    O: Future<Output = Option<String>>,
{
    let started = Instant::now();
    let mut allowed = limit;
    let mut told = String::new();
    loop {
        let asked = Instant::now();
        let Some(reason) = problem().await.unwrap_or_else(|failure| Some(failure.message)) else {
            return Ok(());
        };
        if started.elapsed() >= allowed {
            match overload().await {
                Some(load) if allowed < limit * MOST_ROUNDS => {
                    tell(&format!("{load}; waiting {} s more for {goal}", limit.as_secs()));
                    allowed += limit;
                }
                load => {
                    let message = format!("waited {} s for {goal}: {reason}", allowed.as_secs());
                    let output = load.into_iter().chain([reason]).collect();
                    return Err(Failure { output, ..Failure::new(message) });
                }
            }
        }
        if reason != told {
            tell(&format!("waiting for {goal}: {reason}"));
            told = reason;
        }
        // A slow node must not spend all its time answering.
        tokio::time::sleep(asked.elapsed().clamp(POLL, SLOWEST_POLL)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// DNS answers, and the load ends, after so many seconds. Gives the outcome, its time and what was said.
    async fn wait_for_dns(answers: u64, load_ends: u64) -> (Outcome, u64, Vec<String>) {
        let started = Instant::now();
        let before = |seconds: u64, text: &str| {
            (started.elapsed().as_secs() < seconds).then(|| text.to_owned())
        };
        let said = RefCell::new(Vec::new());
        let outcome = until(
            "DNS",
            Duration::from_secs(60),
            || async { Ok(before(answers, "silence")) },
            || async { before(load_ends, "busy") },
            |line| said.borrow_mut().push(line.to_owned()),
        )
        .await;
        (outcome, started.elapsed().as_secs(), said.into_inner())
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_node_gets_the_limit_once() {
        let (outcome, seconds, said) = wait_for_dns(70, 0).await;
        assert_eq!(outcome.unwrap_err().message, "waited 60 s for DNS: silence");
        assert_eq!((seconds, said), (60, vec!["waiting for DNS: silence".to_owned()]));
    }

    #[tokio::test(start_paused = true)]
    async fn an_overloaded_node_gets_longer_and_the_admin_is_told() {
        let (outcome, seconds, said) = wait_for_dns(70, u64::MAX).await;
        assert!(outcome.is_ok());
        assert_eq!(seconds, 70);
        assert_eq!(said, ["waiting for DNS: silence", "busy; waiting 60 s more for DNS"]);
    }

    #[tokio::test(start_paused = true)]
    async fn no_more_time_is_given_once_the_load_has_passed() {
        let (outcome, seconds, _) = wait_for_dns(u64::MAX, 90).await;
        assert_eq!((outcome.unwrap_err().output, seconds), (vec!["silence".to_owned()], 120));
    }

    #[tokio::test(start_paused = true)]
    async fn a_load_that_never_passes_ends_the_wait_too_and_is_named() {
        let (outcome, seconds, _) = wait_for_dns(u64::MAX, u64::MAX).await;
        let failure = outcome.unwrap_err();
        assert_eq!((failure.message.as_str(), seconds), ("waited 180 s for DNS: silence", 180));
        assert_eq!(failure.output, ["busy", "silence"]);
    }

    #[test]
    fn the_last_minutes_load_is_weighed_against_the_processors() {
        let loadavg = "9.52 3.10 1.00 8/640 10749\n";
        assert_eq!(overload(loadavg, 2).unwrap(), "the node is overloaded (load 9.5 on 2 CPU(s))");
        assert_eq!(overload(loadavg, 8), None);
        assert_eq!(overload("", 2), None);
    }
}
