//! A machine's Salt minion and master, whoever installed them. Each script says what it prints.

use kubewright_model::{Failure, SaltDaemon, SaltKeyState, SaltProbe, SaltReport};

use crate::{Machine, Script};

/// Unlike other probes, these may have to wait for Python and for a minion's answer.
const WITHIN_TIME: &str = r#"text=$1; shift; timeout 19 sh -c "$text" probe "$@""#;

macro_rules! text {
    ($name:literal) => {
        concat!(include_str!("common.sh"), include_str!(concat!($name, ".sh")))
    };
}

macro_rules! probe {
    ($name:literal) => {
        Script::new(WITHIN_TIME).arg(text!($name)).named(concat!("the Salt ", $name, " probe"))
    };
}

fn role(daemon: SaltDaemon) -> &'static str {
    daemon.unit().trim_start_matches("salt-")
}

pub(crate) fn probe_script(probe: &SaltProbe) -> Script {
    match probe {
        SaltProbe::Daemon(daemon) => probe!("daemon").arg(role(*daemon)),
        SaltProbe::Crypto(daemon) => probe!("crypto").arg(role(*daemon)),
        SaltProbe::Reach { host, port } => {
            let text = concat!(include_str!("reach.sh"), include_str!("../../scripts/connect.sh"));
            Script::new(WITHIN_TIME).arg(text).arg(host).arg(port)
        }
        SaltProbe::Keys { id } => probe!("keys").arg(id),
        SaltProbe::Holder { id } => probe!("call").args([id, "grains.get", "ipv4"]),
    }
}

/// Prints the id that a master takes from its machine's name, if its key depends on that.
pub fn unpinned_master_id() -> Script {
    Script::new(text!("master-id")).named("reading the Salt master's id")
}

pub fn restart(daemon: SaltDaemon) -> Script {
    Script::new(text!("restart")).arg(role(daemon)).named(format!("restart {daemon}"))
}

pub fn remove_pid_file(daemon: SaltDaemon, path: &str) -> Script {
    Script::new(text!("remove-pid-file"))
        .arg(role(daemon))
        .arg(path)
        .named(format!("move {path} to a dated backup"))
}

pub fn stop_orphans(daemon: SaltDaemon, pids: &[u32]) -> Script {
    Script::new(text!("stop-orphans"))
        .arg(role(daemon))
        .args(pids)
        .named(format!("kill those of {pids:?} that are still {daemon}"))
}

/// On a minion. Without `key`, it takes the next that it is shown and that fits `fingerprint`.
pub fn trust_master(fingerprint: Option<&str>, key: Option<&str>) -> Script {
    Script::new(text!("trust-master"))
        .args([fingerprint, key].map(Option::unwrap_or_default))
        .named("replacing the master's key")
}

/// On a master. Fails unless the key that waits under `id` has this fingerprint.
pub fn accept_key(id: &str, fingerprint: &str) -> Script {
    Script::new(text!("accept-key")).arg(id).arg(fingerprint).named("accepting the key")
}

/// On a master.
pub fn delete_key(id: &str) -> Script {
    Script::new(text!("delete-key")).arg(id).named("deleting the old key")
}

impl Machine {
    pub async fn salt_daemon(&self, daemon: SaltDaemon) -> Result<SaltReport, Failure> {
        self.read(probe_script(&SaltProbe::Daemon(daemon))).await.map(SaltReport)
    }

    /// On a master.
    pub async fn salt_key_state(&self, id: &str, key: &str) -> Result<SaltKeyState, Failure> {
        let listing = self.read(probe_script(&SaltProbe::Keys { id: id.to_owned() })).await?;
        Ok(SaltKeyState::of(&listing, key))
    }

    /// On a master: why the minion does not answer `test.ping`, if it does not.
    pub async fn salt_ping(&self, id: &str) -> Result<Option<String>, Failure> {
        let said = self.read(probe!("call").args([id, "test.ping"])).await?;
        let answered = said.lines().any(|line| line == format!("{id}: True"));
        Ok((!answered).then(|| said.lines().next().unwrap_or("salt said nothing").to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::script::run_in_local_shell;

    fn in_config(files: &[(&str, &str)], script: Script) -> std::process::Output {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let export = format!("export SALT_CONFIG_DIR={}\n", folder.path().display());
        run_in_local_shell(&(export + &script.render()))
    }

    #[test]
    fn a_drop_in_overrides_the_main_file_and_a_list_is_read_whole() {
        let master = |files: &[(&str, &str)]| {
            let script =
                Script::new(concat!(include_str!("common.sh"), "setting minion master salt"));
            String::from_utf8(in_config(files, script).stdout).unwrap()
        };
        assert_eq!(
            master(&[("minion", "#master: a\nmaster_port: 1\ngrains:\n  master: b")]),
            "salt\n"
        );
        assert_eq!(
            master(&[("minion", "master: a"), ("minion.d/b.conf", "master: 'b' # c\r\n")]),
            "b\n"
        );
        assert_eq!(master(&[("minion", "master:\n  - a\n\n  - \"b\"\nother:\n  - c\n")]), "a b\n");
        assert_eq!(master(&[("minion", "master: [a, b]")]), "a b\n");
    }

    #[test]
    fn a_fingerprint_is_salts_own_whatever_the_line_endings() {
        let key = "-----BEGIN PUBLIC KEY-----\nQUJD\nREVG\n-----END PUBLIC KEY-----";
        let files = [
            ("pki/master/minions/a", key),
            ("pki/master/minions_denied/a", &format!("{key}\n\n").replace('\n', "\r\n")),
        ];
        let listing = in_config(&files, probe_script(&SaltProbe::Keys { id: "a".into() })).stdout;
        // From salt.utils.crypt.pem_finger.
        let finger = "ab:a8:5f:e1:54:bd:a5:24:5c:3a:86:e5:ba:8a:46:03:9b:25:b8:9c:29:fd:51:fc:3a:0c:67:b0:41:4a:7b:b1";
        assert_eq!(
            String::from_utf8(listing).unwrap(),
            format!("accepted {finger}\ndenied {finger}\n")
        );
    }

    #[test]
    fn an_id_that_is_a_pattern_or_a_path_is_refused() {
        for id in ["*", "a,b", "../a", "-A", ""] {
            let output = in_config(&[], probe_script(&SaltProbe::Keys { id: id.into() }));
            assert!(String::from_utf8_lossy(&output.stderr).contains("not safe"), "{id}");
        }
    }
}
