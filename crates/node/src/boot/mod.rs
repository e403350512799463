//! Reboots a machine, and tells one boot from the next.

use std::time::Duration;

use kubewright_model::{Boot, Failure, failure};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Machine, OnLine, Script, error::is_about_the_link};

/// A server may test its memory and its disks for a long time.
pub const BOOT_LIMIT: Duration = Duration::from_secs(20 * 60);
/// The exit status of `reboot.sh` when systemd would not reboot.
const REFUSED: u32 = 3;
const PAUSE: Duration = Duration::from_secs(3);
/// A system that is starting or stopping turns away all but root. More tries than these could lock the account.
const PAUSES_AFTER_REFUSALS: [u64; 2] = [15, 60];

/// Reads the lines of `boot_facts`, among any others.
pub(crate) fn parse(report: &str) -> Boot {
    let value = |key: &str| report.lines().find_map(|line| line.strip_prefix(key));
    let last_reboot = value("last-reboot ").and_then(|record| record.split_once(' '));
    Boot {
        id: value("boot-id ").unwrap_or_default().to_owned(),
        outdated: value("boot-outdated ").map(str::to_owned),
        is_ending: value("boot-ending").is_some(),
        last_reboot: last_reboot.map(|(run, id)| (run.to_owned(), id.to_owned())),
    }
}

impl Machine {
    pub async fn boot(&self) -> Result<Boot, Failure> {
        let script = Script::new(concat!(include_str!("boot-state.sh"), "boot_facts"));
        Ok(parse(&self.read(script.named("reading the boot id")).await?))
    }

    /// The ids of the pods' containers that run now.
    pub async fn running_containers(&self) -> Result<Vec<String>, Failure> {
        let text = concat!(include_str!("../../scripts/stop-pods.sh"), "running_tasks k8s.io");
        let ids = self.read(Script::new(text).named("ctr tasks list")).await?;
        Ok(ids.lines().map(str::to_owned).collect())
    }

    /// Ends the boot `id`, and notes on the machine that `run` did.
    pub async fn reboot(&self, run: &str, id: &str, on_line: OnLine<'_>) -> Result<(), Failure> {
        let script = Script::new(concat!(
            include_str!("boot-state.sh"),
            include_str!("../../scripts/stop-pods.sh"),
            include_str!("reboot.sh")
        ));
        let script = script.args([run, id]).named("systemctl reboot");
        match self.run_job(script, Duration::from_secs(300), on_line).await {
            // The shutdown may take the connection, or kill the script, before its end is heard of.
            Err(failure) if failure.exit_status.is_some_and(|status| status <= REFUSED) => {
                Err(failure)
            }
            _ => Ok(()),
        }
    }

    /// Waits for the boot that follows `id`. The run lock, which the reboot has cleared, is taken again on the way.
    pub async fn await_boot_after(&self, id: &str) -> Result<(), Failure> {
        let deadline = Instant::now() + BOOT_LIMIT;
        let (mut pauses, mut state) = (PAUSES_AFTER_REFUSALS.iter(), String::new());
        while Instant::now() < deadline {
            let Ok(answer) = timeout_at(deadline, self.boot()).await else { break };
            match answer {
                Ok(boot) if boot.id != id => return Ok(()),
                Ok(_) => state = "It has not gone down.".to_owned(),
                Err(failure) if failure.cause.is_none() || is_about_the_link(&failure) => {
                    (pauses, state) = (PAUSES_AFTER_REFUSALS.iter(), failure.message);
                }
                Err(failure) => sleep(Duration::from_secs(*pauses.next().ok_or(failure)?)).await,
            }
            sleep(PAUSE).await;
        }
        Err(failure!("the node has not booted after {} min. {state}", BOOT_LIMIT.as_secs() / 60))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_boot_after_this_runs_request_counts() {
        let boot =
            |id: &str| parse(&format!("kernel 6.1\nboot-id {id}\nlast-reboot night a-100\n"));
        assert!(boot("a-250").follows("night") && boot("b-100").follows("night"));
        assert!(!boot("a-100").follows("night") && !boot("b-100").follows("another night"));
        assert!(!parse("boot-id a-100\n").follows("night"));
    }
}
