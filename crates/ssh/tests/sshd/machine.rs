//! A throwaway machine: private mount, network, process and host-name namespaces.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use kubewright_ssh::{Connection, Stdin, Stream, Target};

const INSIDE: &str = "KUBEWRIGHT_SSH_TEST_INSIDE";
const DEADLINE: Duration = Duration::from_secs(90);

/// The client's home folder.
pub const HOME: &str = "/home/client";

/// Runs the calling test again in new namespaces, where `test` is then carried out. The test is
/// process 1 there, so every server that it starts ends with it.
pub fn isolated(test: impl Future<Output = ()>) {
    if std::env::var_os(INSIDE).is_some() && std::process::id() == 1 {
        sh(include_str!("machine.sh"));
        std::env::set_current_dir(format!("{HOME}/.ssh")).unwrap();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let outcome = runtime.block_on(async { tokio::time::timeout(DEADLINE, test).await });
        return outcome.expect("the test hangs");
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = Command::new("unshare")
        .args(["--mount", "--net", "--pid", "--uts", "--kill-child", "--mount-proc"])
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "--nocapture", &name])
        .env_clear()
        .envs([(INSIDE, "1"), ("HOME", HOME), ("USER", "root")])
        .envs([("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"), ("SSH_AUTH_SOCK", "/run/agent")])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    print!("{said}");
}

/// Runs a script in the client's `.ssh` folder and returns its output.
pub fn sh(script: &str) -> String {
    assert_eq!(std::process::id(), 1, "this would change the real machine");
    let output = Command::new("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub fn write(path: &str, text: &str) {
    assert_eq!(std::process::id(), 1, "this would change the real machine");
    fs::write(path, text).unwrap();
}

/// Starts a server on every loopback address. `settings` outrank the defaults.
pub fn sshd(port: u16, settings: &str) {
    let defaults = "HostKey /run/keys/host\nAuthorizedKeysFile /run/keys/authorized\nUsePAM yes\n\
                    PermitRootLogin yes\nKbdInteractiveAuthentication no\nLogLevel VERBOSE";
    write(&format!("/run/sshd{port}.conf"), &format!("{settings}\nPort {port}\n{defaults}\n"));
    sh(&format!(
        "/usr/sbin/sshd -f /run/sshd{port}.conf -E /run/sshd{port}.log -o PidFile=/run/sshd{port}.pid"
    ));
    let started = Instant::now();
    while logged(port, "Server listening") == 0 {
        assert!(started.elapsed() < Duration::from_secs(20), "sshd does not start");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// How often the server has logged `words`.
pub fn logged(port: u16, words: &str) -> usize {
    fs::read_to_string(format!("/run/sshd{port}.log")).unwrap_or_default().matches(words).count()
}

/// Makes a key that every account accepts.
pub fn authorized_key(name: &str, options: &str) {
    sh(&format!("ssh-keygen -q -f {name} -N '' {options}; cat {name}.pub >>/run/keys/authorized"));
}

/// A server on port 22 that takes the client's default key.
pub fn sshd_with_key(settings: &str) {
    authorized_key("id_ed25519", "-t ed25519");
    sshd(22, settings);
}

pub fn add_user(name: &str, shell: &str, password: &str) {
    sh(&format!("useradd -l -m -s {shell} {name}"));
    set_password(name, password);
}

pub fn set_password(name: &str, password: &str) {
    let line = shlex::try_quote(&format!("{name}:{password}")).unwrap().into_owned();
    sh(&format!("printf '%s\\n' {line} | chpasswd -c SHA512"));
}

pub fn sudoers(rules: &str) {
    write("/etc/sudoers", &format!("Defaults env_reset, use_pty\n{rules}\n"));
}

/// How many passwords sshd, sudo and su have found wrong.
pub fn wrong_passwords() -> usize {
    fs::read_to_string("/run/wrong-passwords").unwrap().lines().count()
}

pub fn fingerprint(public_key: &str) -> String {
    sh(&format!("ssh-keygen -lf {public_key} | cut -d' ' -f2"))
}

pub fn target(user: &str, host: &str) -> Target {
    Target { label: host.into(), host: host.into(), user: Some(user.into()), ..Target::default() }
}

pub fn root() -> Target {
    target("root", "127.0.0.1")
}

pub async fn capture(
    connection: &Connection,
    script: &str,
    stdin: Stdin,
) -> (u32, Vec<u8>, String) {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let mut keep = |stream, bytes: &[u8]| match stream {
        Stream::Stdout => stdout.extend_from_slice(bytes),
        Stream::Stderr => stderr.extend_from_slice(bytes),
    };
    let status = connection.run(script, stdin, &mut keep).await.unwrap();
    (status, stdout, String::from_utf8_lossy(&stderr).into_owned())
}

/// Checks everything that `run` promises about a script's surroundings.
pub async fn assert_runs_as_root(connection: &Connection) {
    let payload: Vec<u8> = (0..300_000_u32).map(|n| (n ^ (n >> 8)) as u8).collect();
    let script = format!(
        "# {}\n\
         echo \"$(id -u) $(umask) $LC_ALL $HOME $(command -v sshd)\" '\\ ! \"$(x)' >&2\n\
         grep -ls 'hush[-]hush' /proc/[0-9]*/cmdline /proc/[0-9]*/environ /tmp/* >&2\n\
         if (: </dev/tty) 2>/dev/null; then echo has a terminal >&2; fi\n\
         cat; exit 7",
        "hush-hush ".repeat(20_000)
    );
    let (status, stdout, stderr) =
        capture(connection, &script, Stdin::Bytes(payload.clone())).await;
    assert_eq!((status, &*stderr), (7, "0 0022 C /root /usr/sbin/sshd \\ ! \"$(x)\n"));
    assert_eq!(stdout.len(), payload.len());
    assert!(stdout == payload, "stdout differs from stdin");
}

pub async fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(20), "still waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Makes it seem that a program in /usr/bin is not installed.
pub fn hide_program(name: &str) {
    sh(&format!(
        "mkdir /run/real /run/bin; mount --bind /usr/bin /run/real
         find /run/real -maxdepth 1 -type f -exec ln -st /run/bin {{}} +
         find /run/real -maxdepth 1 -type l -exec cp -Pt /run/bin {{}} +
         rm /run/bin/{name}; mount --bind /run/bin /usr/bin"
    ));
}

pub trait FindingOf {
    fn id(&self) -> &'static str;
}

impl FindingOf for kubewright_ssh::Error {
    fn id(&self) -> &'static str {
        kubewright_node::login_failure(self.clone()).cause.unwrap().as_str()
    }
}
