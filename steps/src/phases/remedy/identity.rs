//! Gives a cloned machine an identity of its own.

use kubewright_node::Script;

use crate::framework::{context::Context, outcome::Outcome};

pub(super) async fn renew(cx: &Context<'_>, host_keys: bool) -> Outcome {
    let script = Script::new(include_str!("../../../scripts/renew-identity.sh")).with_backups();
    cx.run(script.arg(host_keys).named("renewing the identity")).await?;
    if host_keys {
        // Read over the connection that the old key vouches for, so the new one needs no question.
        let show = Script::command(["cat", "/etc/ssh/ssh_host_ed25519_key.pub"]);
        cx.machine.pin_host_key(cx.machine.read(show).await?.trim())?;
    }
    Ok(())
}
