//! Long commands that outlive a dropped connection, and are picked up again.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use kubewright_model::{Failure, ids::finding};
use kubewright_ssh::{Stdin, Stream};

use super::link::{Link, PATIENCE, RECONNECT_PAUSE};
use crate::{
    OnLine, Script,
    error::is_about_the_link,
    lines::Lines,
    login_failure,
    transport::{OnOutput, Transport},
};

/// The exit status of `job.sh` for a job that a reboot has taken away.
const RESTARTED: u32 = 222;
const FOLLOW: &str = r#"tail -n 5 -s 0.2 -f --pid="$(cat "$1/pid")" "$1/log"; rm -rf "$1""#;

pub(super) async fn run(
    link: &Link,
    script: &Script,
    limit: Duration,
    on_output: OnOutput<'_>,
) -> Result<u32, Failure> {
    let id = Timestamp::now().as_nanosecond();
    let (mut seen, mut last_contact) = (0, Instant::now());
    loop {
        let follow = Script::new(include_str!("../../../scripts/job.sh"));
        let follow = follow.arg(id).arg(seen).arg(limit.as_secs()).arg(script.render()).render();
        let mut count = |stream: Stream, bytes: &[u8]| {
            seen += if stream == Stream::Stdout { bytes.len() } else { 0 };
            on_output(stream, bytes);
        };
        let attempt = async {
            let connection = link.connection().await?;
            let attached = Instant::now();
            let status = connection.run(&follow, Stdin::None, &mut count).await;
            if attached.elapsed() > RECONNECT_PAUSE {
                last_contact = Instant::now();
            }
            status.map_err(login_failure)
        };
        match attempt.await {
            Ok(RESTARTED) => {
                let message = "The node restarted in the middle of a command.";
                return Err(Failure::new(message).caused_by(finding::SSH_DISCONNECTED));
            }
            // Trying a refused password again could lock the account.
            Err(failure) if is_about_the_link(&failure) && last_contact.elapsed() <= PATIENCE => {
                on_output(Stream::Stderr, format!("{failure} Trying again.\n").as_bytes())
            }
            ended => return ended,
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

pub(super) async fn await_orphans(ssh: &dyn Transport, on_line: OnLine<'_>) -> Result<(), Failure> {
    let list = Script::new(include_str!("../../../scripts/running-jobs.sh"));
    for job in ssh.ask(&list).await?.into_stdout(&list)?.lines() {
        on_line("waiting for a command that an earlier run left working");
        let (follow, mut lines) = (Script::new(FOLLOW).arg(job), Lines::new(on_line));
        ssh.run(&follow, Stdin::None, &mut |stream, bytes| lines.push(stream, bytes)).await?;
    }
    Ok(())
}
