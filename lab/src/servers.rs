//! The registry and the package mirror on the jump host. `down` ends them with its namespace.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::{JUMP_ADDRESS, Lab, Run, Source, files, parts, paths, wait_until};

pub const REGISTRY: &str = "192.0.2.1:5000";
pub const IMAGE_REPOSITORY: &str = "192.0.2.1:5000/google_containers";

pub fn kubernetes_url(version: &str) -> String {
    format!("http://{JUMP_ADDRESS}/{}/", parts::kubernetes_path(version))
}

pub fn start(lab: &Lab) -> Result<()> {
    let version = &lab.options.kubernetes;
    if lab.options.source != Source::Offline {
        let config = paths::state().join("registry.json");
        let storage = json!({
            "filesystem": {"rootdirectory": parts::registry_storage(version)?},
            "maintenance": {"readonly": {"enabled": true}, "uploadpurging": {"enabled": false}},
        });
        files::write(
            &config,
            json!({"version": "0.1", "storage": storage, "http": {"addr": REGISTRY}}).to_string(),
        )?;
        let mut registry = lab.jump(parts::program("usr/bin/docker-registry")?);
        serve(
            lab,
            "registry",
            registry.arg("serve").arg(config),
            &format!("http://{REGISTRY}/v2/"),
        )?;
    }
    if lab.options.source == Source::Online {
        let mut mirror = lab.jump(parts::program("bin/busybox")?);
        mirror
            .args(["httpd", "-f", "-vv", "-p", &format!("{JUMP_ADDRESS}:80"), "-h"])
            .arg(parts::mirror(version)?);
        serve(lab, "mirror", &mut mirror, &format!("{}Release.key", kubernetes_url(version)))?;
    }
    Ok(())
}

fn serve(lab: &Lab, name: &str, server: &mut Command, url: &str) -> Result<()> {
    let path = paths::logs().join(format!("{name}.log"));
    let log = files::append(&path)?;
    // A process group of its own, to outlive a Ctrl-C in the terminal that ran `up`.
    server.process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
    let mut fetch = lab.jump(parts::program("bin/busybox")?);
    fetch.args(["wget", "-q", "-Y", "off", "-O", "-", url]);
    wait_until(&format!("the {name} answers"), Duration::from_secs(30), || {
        fetch.checked().map(drop)
    })
    .with_context(|| {
        format!("the {name} said: {}", std::fs::read_to_string(&path).unwrap_or_default())
    })
}
