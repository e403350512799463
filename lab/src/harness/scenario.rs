//! One test's lab, from `up` to `down`.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

use super::{Background, Terminal};
use crate::parts::{self, ACCOUNTS};
use crate::{Lab, Options, Output, Run, files, paths};

const PRODUCT_TIME_LIMIT: &str = "15m";
const SLOW_TIME_LIMIT: &str = "35m";

/// What is worth having of a node after a failure. It must do with whatever the node has got so far.
const NODE_REPORT: &str = "set +e -x; exec 2>&1; ip address; ip route; systemctl --failed; ps -ef
    kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 5s get nodes,pods -A -o wide
    tail -n 40 /var/log/containers/*.log; journalctl --no-pager -n 5000";

/// A [`Lab`] and the product's binary.
pub struct Scenario {
    lab: Lab,
    product: PathBuf,
    started: Instant,
    stage: RefCell<String>,
    runs: Cell<u32>,
}

impl Deref for Scenario {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Scenario {
    /// Runs `body` in a new lab, which replaces any that is up. If it fails, the logs are kept under `name`.
    pub fn run(
        name: &str,
        product: &str,
        options: Options,
        body: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        parts::prepare(&options)?;
        let turn = files::append(&paths::cache().join("scenario.lock"))?;
        if turn.try_lock().is_err() {
            eprintln!("lab: waiting for another scenario to end");
            turn.lock()?;
        }
        let kept = paths::failures().join(name);
        files::remove(&kept)?;
        if Lab::open().is_ok() {
            eprintln!("lab: replacing the lab that is up");
        }
        Lab::down()?;
        let started = Instant::now();
        let scenario = Self {
            lab: Lab::up(options)?,
            product: product.into(),
            started,
            stage: RefCell::default(),
            runs: Cell::new(0),
        };
        scenario.stage("the nodes are up");
        let result = catch_unwind(AssertUnwindSafe(|| scenario.with_reboots(|| body(&scenario))))
            .unwrap_or_else(|_| Err(anyhow!("it panicked, as shown above")));
        let Err(error) = result.and_then(|()| scenario.check_for_passwords()) else {
            scenario.stage("passed");
            return Lab::down();
        };
        match scenario.keep_logs(&kept) {
            Ok(()) => eprintln!("lab: the logs are in {}", kept.display()),
            Err(error) => eprintln!("lab: cannot keep the logs: {error:#}"),
        }
        if paths::keeps_failed_lab() {
            eprintln!("lab: the lab is still up; `cargo lab down` removes it");
        } else if let Err(error) = Lab::down() {
            eprintln!("lab: {error:#}");
        }
        Err(error.context(format!("{name} failed at: {}", scenario.stage.borrow())))
    }

    /// Says what the scenario does next. A failure names the last stage.
    pub fn stage(&self, title: &str) {
        eprintln!("[{:4} s] {title}", self.started.elapsed().as_secs());
        self.stage.replace(title.into());
    }

    /// Runs the product on the jump host with no terminal, whatever its exit status.
    pub fn try_kubewright(&self, args: &[&str]) -> Result<Output> {
        let log = self.next_log(args);
        let (stdout, stderr) = (log.with_extension("stdout"), log.with_extension("stderr"));
        eprintln!("         $ kubewright {}    (output: {}.*)", args.join(" "), log.display());
        // Each control plane takes minutes for each minor.
        let is_slow = self.options.vm || args.first() == Some(&"upgrade");
        let limit = if is_slow { SLOW_TIME_LIMIT } else { PRODUCT_TIME_LIMIT };
        let mut command = self.jump("timeout");
        command
            .args(["--foreground", "--verbose", "--kill-after=30", limit])
            .arg(&self.product)
            .args(args);
        let status = command
            .stdin(Stdio::null())
            .stdout(files::append(&stdout)?)
            .stderr(files::append(&stderr)?)
            .status()?;
        let text =
            |path| files::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Output { code: status.code(), stdout: text(&stdout)?, stderr: text(&stderr)? })
    }

    /// The standard output of a run that must succeed.
    pub fn kubewright(&self, args: &[&str]) -> Result<String> {
        let output = self.try_kubewright(args)?;
        ensure!(output.succeeded(), "`kubewright {}` failed: {output}", args.join(" "));
        Ok(output.stdout)
    }

    /// Starts the product on the jump host in a terminal.
    pub fn terminal(&self, args: &[&str]) -> Result<Terminal> {
        Terminal::start(
            self.jump(&self.product).args(args),
            &self.next_log(&["terminal"]).with_extension("screens"),
        )
    }

    /// As [`Scenario::terminal`], with `script` standing for sshd: killing the terminal's process hangs up on the product.
    pub fn relayed_terminal(&self, args: &[&str]) -> Result<Terminal> {
        let mut relay = self.jump("script");
        relay.env("SHELL", "/bin/sh").env("PRODUCT", &self.product);
        relay.args(["-qec", &format!(r#"exec "$PRODUCT" {}"#, args.join(" ")), "/dev/null"]);
        Terminal::start(&relay, &self.next_log(&["terminal"]).with_extension("screens"))
    }

    /// Starts `apply`. `product` is a command that becomes the product, on either jump host.
    pub fn apply_in_background(&self, mut product: Command) -> Result<Background> {
        let args = ["apply", "--yes", "--accept-new-host-keys", "--json"];
        Background::start(product.args(args), &self.next_log(&args))
    }

    /// Starts any operation on the first jump host.
    pub fn in_background(&self, args: &[&str]) -> Result<Background> {
        let mut product = self.jump(&self.product);
        Background::start(product.args(args).args(["--yes", "--json"]), &self.next_log(args))
    }

    pub fn product(&self) -> &Path {
        &self.product
    }

    /// The folder of all that the product has printed. It is kept if the scenario fails.
    pub fn logs(&self) -> PathBuf {
        paths::logs()
    }

    /// kubectl on the jump host, with a kubeconfig in its working folder, ended after `seconds`.
    pub fn jump_kubectl(&self, kubeconfig: &str, seconds: f32) -> Result<Command> {
        let mut command = self.jump("timeout");
        command
            .arg(seconds.to_string())
            .arg(parts::kubernetes_programs(&self.options.kubernetes)?.join("kubectl"));
        command.args(["--kubeconfig", kubeconfig]);
        Ok(command)
    }

    /// Writes a file in the jump host's working folder.
    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        files::write(&paths::work().join(name), content)
    }

    fn next_log(&self, args: &[&str]) -> PathBuf {
        self.runs.set(self.runs.get() + 1);
        paths::logs().join(format!(
            "{:02}-{}",
            self.runs.get(),
            args.first().unwrap_or(&"kubewright")
        ))
    }

    /// No scenario may leave a password in the product's output, its files, or a node's journal.
    fn check_for_passwords(&self) -> Result<()> {
        self.stage("no password was written down");
        let passwords = ACCOUNTS.map(|account| account.password).join("\n");
        let (logs, work, home) = (paths::logs(), paths::work(), paths::home());
        let found = command!("grep -rlF --exclude-dir=assets -e {passwords} {logs} {work} {home}")
            .captured()?;
        ensure!(found.code == Some(1), "a password is in these files: {found}");
        for node in self.nodes().into_iter().filter(|node| node.is_running()) {
            let journal = node.sh("journalctl --no-pager --output cat")?;
            let line = journal
                .lines()
                .find(|line| passwords.lines().any(|password| line.contains(password)));
            ensure!(line.is_none(), "a password is in the journal of {node}: {line:?}");
        }
        Ok(())
    }

    fn keep_logs(&self, kept: &Path) -> Result<()> {
        files::create_dir(kept)?;
        for node in self.nodes() {
            files::write(&kept.join(format!("{node}.txt")), node.try_sh(NODE_REPORT)?.stdout)?;
        }
        let work = files::list(&paths::work()).into_iter().filter(|(name, _)| name != "assets");
        let sources = files::list(&paths::logs()).into_iter().chain(work).map(|(_, path)| path);
        run!("cp --recursive {sources...} {kept}").map(drop)
    }
}
