//! A minion's settings and grains, with its master's key pinned.

use kubewright_model::{MinionId, SaltDaemon, SaltReport};
use serde_json::Map;

use super::settings::{drop_in, master_machine, section};
use crate::framework::prelude::*;

pub(super) struct Minion;

fn changed(message: String) -> Failure {
    Failure::new(message).caused_by(finding::SALT_MASTER_KEY_CHANGED)
}

/// None until the master has made its key.
async fn fingerprint(cx: &Context<'_>) -> Outcome<Option<String>> {
    let written = &section(cx)?.master.fingerprint;
    let Some(master) = master_machine(cx)? else { return Ok(written.clone()) };
    let actual = master.salt_daemon(SaltDaemon::Master).await?.get("key").map(str::to_owned);
    match (written, &actual) {
        (Some(written), Some(actual)) if written != actual => Err(changed(format!(
            "the Salt master's key is {actual}, but the cluster file has {written}"
        ))),
        _ => Ok(actual),
    }
}

/// `apply` never moves a minion's trust from one key to another: that takes the admin's own decision.
fn check_trust(minion: &SaltReport, fingerprint: &str, is_written: bool) -> Outcome {
    let pin = minion.get("pin").filter(|pin| !is_written && pin.len() == fingerprint.len());
    match minion.get("cached").or(pin) {
        Some("damaged") => Err(Failure::new("the minion's copy of its master's key is damaged")
            .caused_by(finding::SALT_MASTER_KEY_CACHE_CORRUPT)),
        Some(trusted) if trusted != fingerprint => Err(changed(format!(
            "the Salt master's key is {fingerprint}, but the minion trusts {trusted}"
        ))),
        _ => Ok(()),
    }
}

/// A minion that is already in use is matched by its id and grains, and the plan shows only a new file.
async fn warn_of_overrides(cx: &Context<'_>, minion: &SaltReport, id: Option<&str>) -> Outcome {
    let (main, grains) = tokio::try_join!(
        cx.machine.read_text("/etc/salt/minion"),
        cx.machine.read_text("/etc/salt/grains")
    )?;
    let sets = |text: &Option<String>, key: &str| {
        text.iter().flat_map(|text| text.lines()).any(|line| line.starts_with(&format!("{key}:")))
    };
    let renamed = minion.get("id").zip(id).filter(|(old, new)| old != new);
    let mut losses =
        Vec::from_iter(renamed.filter(|_| minion.get("cached").is_some()).map(|(old, new)| {
            format!("its id, {old}, becomes {new} (salt.minionId: own keeps it)")
        }));
    losses
        .extend(sets(&main, "grains").then(|| "the grains in /etc/salt/minion are hidden".into()));
    for grain in ["role", "cluster"].into_iter().filter(|grain| sets(&grains, grain)) {
        losses.push(format!("`{grain}` in /etc/salt/grains is overridden"));
    }
    if !losses.is_empty() {
        let text = format!("{} is a Salt minion already: {}", cx.node.name, losses.join("; "));
        cx.remark(Severity::Warning, text);
    }
    Ok(())
}

fn master_address(cx: &Context<'_>) -> Outcome<String> {
    let master = &section(cx)?.master;
    match master.node.as_ref().and_then(|name| cx.cluster.node(name)) {
        Some(node) => Ok(cx.run_cx.address(node)?.to_string()),
        None => Ok(master.address.clone()),
    }
}

#[async_trait]
impl Configure for Minion {
    const TITLE: &'static str = "setting up the Salt minion";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let salt = section(cx)?;
        let (fingerprint, minion) =
            tokio::try_join!(fingerprint(cx), cx.machine.salt_daemon(SaltDaemon::Minion))?;
        let Some(fingerprint) = fingerprint else {
            if salt.master.setup.is_some() {
                return Ok(Desired::later("set up the Salt minion with its master's key"));
            }
            return Err(failure!(
                "{} has no Salt master with a key; start it, or set salt.master.install",
                salt.master.address
            ));
        };
        check_trust(&minion, &fingerprint, salt.master.fingerprint.is_some())?;

        let mut grains = Map::new();
        grains.insert("cluster".into(), json!(cx.cluster.name));
        grains.insert("role".into(), json!(cx.node.role));
        grains.extend(salt.grains.clone());
        let id = match salt.minion_id {
            MinionId::Name => Some(cx.node.name.clone()),
            MinionId::Address => Some(cx.address()?.to_string()),
            MinionId::Own => None,
        };
        let mut settings = salt.settings.clone();
        settings.extend(id.as_ref().map(|id| ("id".to_owned(), json!(id))));
        settings.extend([
            ("master".to_owned(), json!(master_address(cx)?)),
            ("master_port".to_owned(), json!(salt.master.port)),
            ("master_finger".to_owned(), json!(fingerprint)),
            ("hash_type".to_owned(), json!("sha256")),
            ("grains".to_owned(), grains.into()),
        ]);
        let file = drop_in(SaltDaemon::Minion, &settings);
        if !cx.machine.exists(&file.path).await? {
            warn_of_overrides(cx, &minion, id.as_deref()).await?;
        }
        Ok(Desired::nothing().file(file).service("salt-minion", Refresh::Restart))
    }
}
