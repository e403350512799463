//! The opt-in entries in the admin's ~/.ssh/config, so that `ssh NAME` reaches each node.

use super::login_key::{key_kind, key_path};
use crate::framework::{
    block::{Place, with_block},
    diff::diff,
    jump_host,
    prelude::*,
};

pub(crate) struct SshConfig;

/// ssh_config has no way to write a quote or a line break inside a path.
fn quoted(path: &Path) -> Outcome<String> {
    match path
        .to_str()
        .filter(|text| !text.contains(['"', '\\', '$']) && !text.contains(char::is_control))
    {
        Some(text) => Ok(format!("\"{}\"", text.replace('%', "%%"))),
        None => Err(failure!("{path:?} cannot be written in an ssh config; rename it")),
    }
}

fn entries(cx: &Context<'_>) -> Outcome<String> {
    let pinned = quoted(&cx.run_cx.jump_host.pinned_hosts)?;
    let mut text = String::new();
    for node in &cx.cluster.nodes {
        let reached = Context::new(cx.run_cx, &node.name, cx.reporter).ok();
        let login = reached.as_ref().map(|other| other.machine.login());
        let key = reached.as_ref().map(key_path).or(node.ssh.identity_file.clone());
        let settings = [
            ("HostName", Some(login.map_or(&node.address, |login| &login.host).clone())),
            ("Port", login.map(|login| login.port).or(node.ssh.port).map(|port| port.to_string())),
            ("User", login.map(|login| login.user.clone()).or(node.ssh.user.clone())),
            ("ProxyJump", node.ssh.proxy_jump.clone()),
            (
                "IdentityFile",
                Some(quoted(&key.unwrap_or_else(|| cx.run_cx.jump_host.own_key(key_kind(cx))))?),
            ),
            ("UserKnownHostsFile", Some(format!("~/.ssh/known_hosts {pinned}"))),
        ];
        text += &format!("Host {}\n", node.name);
        text.extend(
            settings
                .into_iter()
                .filter_map(|(name, value)| Some(format!("    {name} {}\n", value?))),
        );
    }
    // The block goes first, as the first value wins. This keeps the lines below it applying to every host.
    Ok(text + "Host *\n")
}

/// The file, what it holds, and what it should hold.
fn edit(cx: &Context<'_>) -> Outcome<(PathBuf, Vec<u8>, Vec<u8>)> {
    let path = cx.run_cx.jump_host.home.join(".ssh/config");
    let old = jump_host::read_or_empty(&path)?;
    let body = if cx.cluster.trust.write_ssh_config { entries(cx)? } else { String::new() };
    let new = with_block(&old, &format!("kubewright {}", cx.cluster.name), &body, Place::Top)
        .map_err(|why| failure!("cannot edit {}: {why}", path.display()))?;
    Ok((path, old, new))
}

#[async_trait]
impl Step for SshConfig {
    const TITLE: &'static str = "adding the nodes to ~/.ssh/config";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let (path, old, new) = match edit(cx) {
            // With the option off, this only takes back a block that it can read.
            Err(_) if !cx.cluster.trust.write_ssh_config => return Ok(Inspection::Done),
            edit => edit?,
        };
        let path = path.display().to_string();
        let diff =
            Some(diff(&path, &String::from_utf8_lossy(&old), &String::from_utf8_lossy(&new)));
        let change = Change {
            diff,
            path: Some(path.clone()),
            ..Change::new(format!("change {path} on the jump host"))
        };
        Ok(Inspection::of((old != new).then_some(change)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let (path, _, new) = edit(cx)?;
        jump_host::save_private(&path, &new)
    }
}
