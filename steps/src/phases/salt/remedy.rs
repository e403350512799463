//! Remedies for any minion or master. They need no cluster file, systemd or package manager.

use kubewright_model::{SaltDaemon, SaltKeyState};
use kubewright_node::salt;
use tokio::time::{Instant, sleep};

use super::key::{identity, offered};
use crate::framework::prelude::*;

const SETTLING: Duration = Duration::from_secs(60);
/// A daemon that forks has no process for a moment.
const FORKING: Duration = Duration::from_secs(3);
const PENDING: &str = "has cached the public key for this node";

pub(crate) async fn restart(cx: &Context<'_>, daemon: SaltDaemon) -> Outcome {
    cx.run(salt::restart(daemon)).await?;
    settle(cx, daemon, Some(PENDING)).await
}

pub(crate) async fn trust_master(
    cx: &Context<'_>,
    master: Option<&str>,
    fingerprint: Option<&str>,
) -> Outcome {
    let key = match master {
        Some(master) => Some(public_key(cx, master).await?),
        None => None,
    };
    cx.run(salt::trust_master(fingerprint, key.as_deref())).await
}

async fn public_key(cx: &Context<'_>, master: &str) -> Outcome<String> {
    let machine = cx.run_cx.machine(master)?;
    let found = machine.salt_daemon(SaltDaemon::Master).await?;
    let path = format!("{}/master.pub", found.get("pki").unwrap_or_default());
    let key = machine.read_text(&path).await?;
    Ok(key.ok_or_else(|| failure!("{master} has no {path}"))?.trim_end().to_owned())
}

pub(crate) async fn accept(
    cx: &Context<'_>,
    master: &str,
    shown: (&str, &str),
    replace: bool,
) -> Outcome {
    let (master, (id, key)) = (cx.run_cx.machine(master)?, shown);
    let minion = cx.machine.salt_daemon(SaltDaemon::Minion).await?;
    if identity(&minion) != Some(shown) {
        return Err(Failure::new("the minion's id or key has changed since it was shown"));
    }
    if replace {
        master.run(salt::delete_key(id), &cx.echo()).await?;
    }
    let state = master.salt_key_state(id, key).await?;
    if state == SaltKeyState::Unknown {
        cx.run(salt::restart(SaltDaemon::Minion)).await?;
    }
    if offered(cx, master, id, key).await? == SaltKeyState::Denied {
        return Err(failure!("the master now holds another machine's key for {id}"));
    }
    master.run(salt::accept_key(id, key), &cx.echo()).await?;
    // A minion that was rejected has exited, or is about to.
    if state == SaltKeyState::Rejected || state == SaltKeyState::Pending && !minion.is_running() {
        cx.run(salt::restart(SaltDaemon::Minion)).await?;
    }
    settle(cx, SaltDaemon::Minion, None).await?;
    let goal = "the minion to answer test.ping";
    cx.wait(goal, SETTLING, || master.salt_ping(id)).await
}

/// Salt says that it has started long before it has tried its master. A log line with `enough` also ends the wait.
async fn settle(cx: &Context<'_>, daemon: SaltDaemon, enough: Option<&str>) -> Outcome {
    let started = Instant::now();
    loop {
        let found = cx.machine.salt_daemon(daemon).await?;
        let said = |words: &str| found.all("log").filter(|line| line.contains(words)).last();
        let works = match daemon {
            SaltDaemon::Minion => found.is_signed_in() || found.has("masterless"),
            SaltDaemon::Master => found.is_listening(),
        };
        if found.is_running() && (works || enough.and_then(said).is_some()) {
            return Ok(());
        }
        let state = match (found.is_running(), started.elapsed()) {
            (false, waited) if waited > FORKING => Some("has stopped again"),
            (true, waited) if waited > SETTLING || said("[CRITICAL").is_some() => {
                Some("is running, but does not work")
            }
            _ => None,
        };
        if let Some(state) = state {
            let why = said("[CRITICAL").or_else(|| said("[ERROR")).or_else(|| said("Error"));
            let why = why.map(|line| format!(": {line}")).unwrap_or_default();
            return Err(failure!("{daemon} {state}{why}"));
        }
        sleep(Duration::from_secs(1)).await;
    }
}
