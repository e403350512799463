//! Has the master accept a minion's key, once both machines have given the same fingerprint for it.

use kubewright_model::{SaltDaemon, SaltKeyState, SaltReport};
use kubewright_node::salt;

use super::settings::{master_machine, section};
use crate::framework::prelude::*;

const LIMIT: Duration = Duration::from_secs(90);

pub(super) struct Key;

/// Its id and its key's fingerprint, which it has from its first start on.
pub(super) fn identity(minion: &SaltReport) -> Option<(&str, &str)> {
    minion.get("id").zip(minion.get("key"))
}

/// Waits until the minion has offered a key, and says what the master makes of it.
pub(super) async fn offered(
    cx: &Context<'_>,
    master: &Machine,
    id: &str,
    key: &str,
) -> Outcome<SaltKeyState> {
    let problem = || async {
        let is_unknown = master.salt_key_state(id, key).await? == SaltKeyState::Unknown;
        Ok(is_unknown.then(|| format!("the master has not heard from {id}")))
    };
    cx.wait("the minion's key to reach the master", LIMIT, problem).await?;
    master.salt_key_state(id, key).await
}

fn instruct(cx: &Context<'_>, id: &str, key: &str) -> Outcome {
    let master = &section(cx)?.master.address;
    if !id.chars().all(|c| c.is_ascii_alphanumeric() || "._@:-".contains(c)) {
        return Err(failure!("the minion id {id} is not safe to hand to salt-key"));
    }
    let text = format!(
        "the minion {id} has the key {key}. On {master}, run `salt-key -f {id}`; \
         if it prints the same, run `salt-key -a {id}` and `salt {id} test.ping`"
    );
    cx.remark(Severity::Warning, text);
    Ok(())
}

#[async_trait]
impl Step for Key {
    const TITLE: &'static str = "accepting the minion's key";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let minion = cx.machine.salt_daemon(SaltDaemon::Minion).await?;
        match (master_machine(cx)?, identity(&minion)) {
            (Some(master), Some((id, key))) => Ok(Inspection::unless(
                master.salt_key_state(id, key).await? == SaltKeyState::Accepted,
                format!("accept the key {key} of {id} on the Salt master"),
            )),
            (Some(_), None) => {
                Ok(Inspection::Unknown("accept the minion's key on the Salt master".into()))
            }
            (None, Some(_)) if minion.is_signed_in() => Ok(Inspection::Done),
            (None, Some((id, key))) => instruct(cx, id, key).map(|()| Inspection::Done),
            (None, None) => Ok(Inspection::Unknown("print how to accept the minion's key".into())),
        }
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let look = || cx.machine.salt_daemon(SaltDaemon::Minion);
        let no_key = "the minion has made no key";
        let problem =
            || async { Ok(identity(&look().await?).is_none().then(|| no_key.to_owned())) };
        cx.wait("the minion to start", LIMIT, problem).await?;
        let Some(master) = master_machine(cx)? else { return Ok(()) };
        let minion = look().await?;
        let (id, key) = identity(&minion).ok_or_else(|| Failure::new(no_key))?;
        // One that signed in before its key was deleted has no reason to offer it again.
        if minion.is_signed_in() && master.salt_key_state(id, key).await? == SaltKeyState::Unknown {
            cx.run(salt::restart(SaltDaemon::Minion)).await?;
        }
        match offered(cx, master, id, key).await? {
            SaltKeyState::Accepted => Ok(()),
            SaltKeyState::Pending | SaltKeyState::Unknown => {
                master.run(salt::accept_key(id, key), &cx.echo()).await
            }
            SaltKeyState::Rejected => Err(failure!("the Salt master has rejected the key of {id}")
                .caused_by(finding::SALT_MINION_KEY_REJECTED)),
            SaltKeyState::Denied => Err(failure!("the Salt master holds another key for {id}")
                .caused_by(finding::SALT_MINION_KEY_DENIED)),
        }
    }
}
