//! Asks the ssh program, which alone knows every rule of its configuration.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tempfile::NamedTempFile;
use tokio::process::Command;

use super::{Destination, Options, SYSTEM_CONFIG};
use crate::Error;
use crate::prompt::printable;

/// `Match exec` and `CanonicalizeHostname` can wait on the network.
const PATIENCE: Duration = Duration::from_secs(30);

/// `None` if ssh cannot be run.
pub(super) async fn options(
    home: &Path,
    destination: &Destination,
) -> Result<Option<Options>, Error> {
    let Ok(config) = config_for(home) else { return Ok(None) };
    let mut ssh = Command::new("ssh");
    ssh.env("HOME", home).args(["-G", "-T", "-F"]).arg(config.path());
    if let Some(user) = &destination.user {
        ssh.args(["-l", user]);
    }
    if let Some(port) = destination.port {
        ssh.args(["-p", &port.to_string()]);
    }
    ssh.args(["--", &destination.host]).stdin(Stdio::null()).kill_on_drop(true);
    let failed = |how: &str| Error::config(format!("`ssh -G {}` {how}", destination.host));
    let output = match tokio::time::timeout(PATIENCE, ssh.output()).await {
        Ok(Ok(output)) => output,
        Ok(Err(_)) => return Ok(None),
        Err(_) => return Err(failed("does not finish")),
    };
    if !output.status.success() {
        let complaint = printable(&String::from_utf8_lossy(&output.stderr));
        return Err(failed(&format!("says \"{complaint}\"")));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    Ok(Some(Options(pairs.map(|(name, value)| (name.into(), value.into())).collect())))
}

/// ssh finds its files through the password database, not HOME, so it is pointed at them.
fn config_for(home: &Path) -> std::io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    let user_config = glob::Pattern::escape(&home.join(".ssh/config").to_string_lossy());
    let user_config = user_config.replace('"', "\\\"");
    write!(
        file,
        "Include \"{user_config}\"\nInclude {SYSTEM_CONFIG}\nHost *\nUserKnownHostsFile none\n"
    )?;
    Ok(file)
}
