//! The proof of enrolment: the master's `test.ping` is answered.

use kubewright_model::SaltDaemon;
use tokio::sync::Semaphore;

use super::settings::master_machine;
use crate::framework::prelude::*;

const GOAL: &str = "the minion to answer test.ping";

/// Each ping is a Python process on the one master.
static ROOM: Semaphore = Semaphore::const_new(4);

pub(super) struct Ping;

async fn problem(cx: &Context<'_>, master: &Machine) -> Outcome<Option<String>> {
    let minion = cx.machine.salt_daemon(SaltDaemon::Minion).await?;
    match minion.get("id").filter(|_| minion.is_signed_in()) {
        Some(id) => {
            let _turn = ROOM.acquire().await;
            master.salt_ping(id).await
        }
        None => Ok(Some("it has not signed in".to_owned())),
    }
}

#[async_trait]
impl Step for Ping {
    const TITLE: &'static str = "waiting for the minion to answer";
    const PROVES_ITSELF: bool = true;

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let Some(master) = master_machine(cx)? else { return Ok(Inspection::Done) };
        let waiting = |_| Inspection::Unknown(format!("wait for {GOAL}"));
        Ok(problem(cx, master).await?.map_or(Inspection::Done, waiting))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let Some(master) = master_machine(cx)? else { return Ok(()) };
        cx.wait(GOAL, Duration::from_secs(120), || problem(cx, master)).await
    }
}
