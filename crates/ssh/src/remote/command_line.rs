//! The one line that the login shell sees.
//!
//! It holds no script, only a loader that becomes root, prints a mark on both streams and reads
//! the script from stdin. Any shell can pass it on, for it has no backslash, newline or `!`.

use crate::{Become, Error};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The way from the login user to the user that a script runs as.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Path {
    /// `None` stays the login user.
    pub tool: Option<Become>,
    pub asks_password: bool,
    pub needs_terminal: bool,
}

/// Words that cannot occur by chance in the output of rc files, sudo or su.
pub(crate) struct Marks(String);

impl Marks {
    pub fn new() -> Self {
        let mut random = [0; 8];
        let _a_fixed_mark_works_too = aws_lc_rs::rand::fill(&mut random);
        Self(format!("kubewright-{}", hex::encode(random)))
    }

    /// On stderr, once the login shell has had its say. The process id of sudo or su follows.
    pub fn started(&self) -> String {
        format!("{} started ", self.0)
    }

    /// On both streams, before the script. The loader spells it differently, because sudo quotes
    /// the loader in its complaints.
    pub fn ready(&self) -> String {
        format!("{} ready\n", self.0)
    }

    pub fn prompt(&self, tool: Option<Become>) -> String {
        match tool {
            Some(Become::Su) => "assword:".into(),
            _ => format!("{}-password", self.0),
        }
    }

    /// A line with the mark and a length, then that many bytes. The loader runs only what begins and
    /// ends with the mark: never a script that was cut short, nor a password that sudo left unread.
    pub fn frame(&self, script: &str, host: &str) -> Result<Vec<u8>, Error> {
        if script.contains('\0') {
            let reason = "the script holds a NUL character".into();
            return Err(Error::Input { host: host.into(), reason });
        }
        let marked = format!("{script}\n#{}", self.0);
        Ok(format!("{} {}\n{marked}", self.0, marked.len()).into_bytes())
    }
}

pub(crate) fn build(path: Path, marks: &Marks) -> String {
    let mark = &marks.0;
    // With SSH_CLIENT set, a script's `bash -c` would run ~/.bashrc, and print what that prints.
    let loader = format!(
        "export LC_ALL=C PATH={PATH} HOME=/root; unset SSH_CLIENT; umask 022; cd /; \
         echo {mark} \"ready\" >&2; echo {mark} \"ready\"; \
         kubewright_script=$(read -r mark length && [ \"$mark\" = {mark} ] && \
         exec dd bs=\"$length\" count=1 iflag=fullblock 2>/dev/null); \
         case $kubewright_script in *\"#{mark}\") eval \"$kubewright_script\";; \
         *) echo The script arrived incomplete. >&2; exit 125;; esac"
    );
    let mut shell = format!("/bin/sh -c {}", quote(&loader));
    if path.needs_terminal {
        // The terminal is for sudo alone: a script must not prompt on it or be hung up with it.
        shell = format!("setsid -w {shell}");
    }
    let elevated = match (path.tool, path.asks_password) {
        (None, _) => shell,
        (Some(Become::Sudo), false) => format!("sudo -k -n -- {shell}"),
        (Some(Become::Sudo), true) => {
            format!("sudo -k -S -p {} -- {shell}", marks.prompt(path.tool))
        }
        (Some(Become::Su), _) => {
            format!("su -s /bin/sh -c {} root", quote(&format!("exec {shell}")))
        }
    };
    let mut command = format!("echo {mark} started $$ >&2; exec {elevated}");
    if path.needs_terminal {
        // A terminal from sshd would merge the streams and mangle binary input. This one only
        // exists, while the streams go round it.
        command = format!(
            "export SHELL=/bin/sh; exec script -qec {} /dev/null 3<&0 4>&1 5>&2 </dev/null >/dev/null",
            quote(&format!("exec <&3 >&4 2>&5 3<&- 4>&- 5>&-; {command}"))
        );
    }
    format!(
        "exec /bin/sh -c {}",
        quote(&format!("export LC_ALL=C PATH=\"$PATH:{PATH}\"; {command}"))
    )
}

/// For this file's fixed text only. Quoting libraries add backslashes, which fish and csh read differently.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

/// sudo quotes the command that it refuses, and the loader would drown its words.
pub(crate) fn without_loader(complaint: &str) -> String {
    match (complaint.split_once(" -c export "), complaint.rsplit_once("esac")) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => complaint.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    fn load(marks: &Marks, stdin: &[u8]) -> (Option<i32>, String) {
        let mut shell = Command::new("sh")
            .args(["-c", &build(Path::default(), marks)])
            .env("SSH_CLIENT", "192.0.2.1 50000 22")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        shell.stdin.take().unwrap().write_all(stdin).unwrap();
        let output = shell.wait_with_output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        (output.status.code(), stdout.replace(&marks.ready(), ""))
    }

    #[test]
    fn the_loader_runs_a_whole_script_and_nothing_else() {
        let marks = Marks::new();
        let script = marks.frame("echo ran; cat", "node").unwrap();
        let length = script.len();
        let whole = [&script[..], b"input"].concat();
        assert_eq!(load(&marks, &whole), (Some(0), "ran\ninput".into()));
        assert_eq!(load(&marks, &script[..length - 1]), (Some(125), String::new()));
        let after_password = [b"echo password\n", &script[..]].concat();
        assert_eq!(load(&marks, &after_password), (Some(125), String::new()));
    }

    #[test]
    fn bash_cannot_take_a_script_for_a_login() {
        let marks = Marks::new();
        let script = marks.frame(r#"echo "${SSH_CLIENT-unset}""#, "node").unwrap();
        assert_eq!(load(&marks, &script), (Some(0), "unset\n".into()));
    }

    #[test]
    fn no_line_holds_what_login_shells_disagree_on() {
        for tool in [None, Some(Become::Sudo), Some(Become::Su)] {
            let path = Path { tool, asks_password: true, needs_terminal: true };
            assert!(!build(path, &Marks::new()).contains(['\\', '\n', '!']));
        }
    }
}
