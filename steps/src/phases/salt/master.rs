//! The Salt master, where the cluster file asks for it to be set up.

use kubewright_model::{SaltDaemon, WantedPackage};

use super::settings::{drop_in, section};
use crate::{framework::prelude::*, phases::repos};

const PACKAGE: &str = "salt-master";

pub(super) struct Master;

/// A master that is no node has no tasks of its own, so the acting control plane's task does its work.
fn work<'a>(cx: &Context<'a>) -> Outcome<Option<(Context<'a>, Desired)>> {
    let master = &section(cx)?.master;
    let is_ours = master.node.as_ref().map_or(cx.is_acting(), |name| *name == cx.node.name);
    let (Some(setup), Some(host), true) = (&master.setup, &master.login, is_ours) else {
        return Ok(None);
    };
    let mut settings = setup.settings.clone();
    settings.insert("ret_port".into(), master.port.into());
    let desired = Desired::nothing()
        .file(drop_in(SaltDaemon::Master, &settings))
        .service(PACKAGE, Refresh::Restart);
    Ok(Some((Context::new(cx.run_cx, &host.name, cx.reporter)?, desired)))
}

/// However it was installed. A node gets the package with its others.
async fn is_missing(on_master: &Context<'_>) -> Outcome<bool> {
    Ok(on_master.cluster.salt_host().is_some()
        && on_master.machine.salt_daemon(SaltDaemon::Master).await?.get("manager").is_none())
}

#[async_trait]
impl Step for Master {
    const TITLE: &'static str = "setting up the Salt master";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let Some((on_master, desired)) = work(cx)? else { return Ok(Inspection::Done) };
        let (is_missing, inspection) =
            tokio::try_join!(is_missing(&on_master), desired.inspect(&on_master))?;
        let mut changes = Vec::from_iter(is_missing.then(|| Change::new("install salt-master")));
        if let Inspection::Change(more) = inspection {
            changes.extend(more);
        }
        if let Some(host) = cx.cluster.salt_host() {
            for change in &mut changes {
                change.summary = format!("{} on {}", change.summary, host.address);
            }
        }
        Ok(Inspection::of(changes))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let Some((on_master, desired)) = work(cx)? else { return Ok(()) };
        if is_missing(&on_master).await? {
            repos::Sources.apply(&on_master).await?;
            repos::install(&on_master, &[WantedPackage::any(PACKAGE)]).await?;
        }
        desired.apply(&on_master).await?;
        let problem = || async {
            let master = on_master.machine.salt_daemon(SaltDaemon::Master).await?;
            let is_ready = master.is_listening() && master.get("key").is_some();
            Ok((!is_ready).then(|| master.all("log").last().unwrap_or("it is starting").to_owned()))
        };
        cx.wait("the Salt master to listen", Duration::from_secs(120), problem).await
    }
}
