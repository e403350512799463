//! The registry and the package mirror. On the jump host, `down` ends them with its namespace.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{JUMP_ADDRESS, Lab, Run, Source, files, parts, paths, wait_until};

pub const REGISTRY: &str = "192.0.2.1:5000";
pub const IMAGE_REPOSITORY: &str = "192.0.2.1:5000/google_containers";

pub fn kubernetes_url(version: &str) -> String {
    format!("http://{JUMP_ADDRESS}/{}/", parts::kubernetes_path(version))
}

/// Where a server runs.
pub struct Place<'a> {
    pub launch: &'a dyn Fn(&OsStr) -> Command,
    /// For its settings.
    pub files: &'a Path,
    pub logs: &'a Path,
}

/// Ends when it is dropped.
pub struct Server(Option<Child>);

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}

impl Server {
    /// It is ready once `is_ready` succeeds. Its output goes to `NAME.log`.
    pub(crate) fn start(
        place: &Place,
        name: &str,
        command: &mut Command,
        is_ready: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let path = place.logs.join(format!("{name}.log"));
        let log = files::append(&path)?;
        let server =
            Self(Some(command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?));
        wait_until(&format!("the {name} is ready"), Duration::from_secs(30), is_ready)
            .with_context(|| {
                format!("the {name} said: {}", std::fs::read_to_string(&path).unwrap_or_default())
            })?;
        Ok(server)
    }

    pub(crate) fn listening(
        place: &Place,
        name: &str,
        command: &mut Command,
        address: &str,
    ) -> Result<Self> {
        let mut connect = (place.launch)("bash".as_ref());
        connect.args(["-c", r#": <>"/dev/tcp/$0""#, &address.replace(':', "/")]);
        Self::start(place, name, command, || connect.checked().map(drop))
    }
}

pub fn on_jump<T>(lab: &Lab, start: impl FnOnce(&Place) -> Result<T>) -> Result<T> {
    let launch = |program: &OsStr| {
        let mut command = lab.jump(program);
        // A process group of its own, to outlive a Ctrl-C in the terminal that ran `up`.
        command.process_group(0);
        command
    };
    start(&Place { launch: &launch, files: &paths::state(), logs: &paths::logs() })
}

pub fn start(lab: &Lab) -> Result<()> {
    let version = &lab.options.kubernetes;
    on_jump(lab, |place| {
        if lab.options.source != Source::Offline {
            registry(place, REGISTRY, version, None)?.0.take();
        }
        if lab.options.source == Source::Online {
            mirror(place, &format!("{JUMP_ADDRESS}:80"), version)?.0.take();
        }
        Ok(())
    })
}

/// `security` is the settings `http.tls` and `auth`.
pub fn registry(
    place: &Place,
    address: &str,
    version: &str,
    security: Option<(Value, Value)>,
) -> Result<Server> {
    let name = if security.is_some() { "private-registry" } else { "registry" };
    let storage = json!({
        "filesystem": {"rootdirectory": parts::registry_storage(version)?},
        "maintenance": {"readonly": {"enabled": true}, "uploadpurging": {"enabled": false}},
    });
    let mut settings = json!({"version": "0.1", "storage": storage, "http": {"addr": address}});
    if let Some((tls, auth)) = security {
        (settings["http"]["tls"], settings["auth"]) = (tls, auth);
    }
    let config = place.files.join(format!("{name}.json"));
    files::write(&config, settings.to_string())?;
    let mut command = (place.launch)(parts::program("usr/bin/docker-registry")?.as_ref());
    Server::listening(place, name, command.arg("serve").arg(config), address)
}

pub fn mirror(place: &Place, address: &str, version: &str) -> Result<Server> {
    let mut command = (place.launch)(parts::program("bin/busybox")?.as_ref());
    command.args(["httpd", "-f", "-vv", "-p", address, "-h"]).arg(parts::mirror(version)?);
    Server::listening(place, "mirror", &mut command, address)
}
