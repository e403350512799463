//! The real interface in a pseudo-terminal while 200 nodes print 20,000 lines a second.
//! `cargo bench -p kubewright-ui` prints the figures, and fails if one misses its goal.

mod replay;

use std::{
    env, fs,
    io::{Read, Write},
    sync::mpsc::{Receiver, channel},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

const SIZE: PtySize = PtySize { rows: 48, cols: 160, pixel_width: 0, pixel_height: 0 };
const PRESSES: usize = 600;
/// Shares no factor with the frame rate, so that keys fall on every part of a frame.
const BETWEEN_PRESSES: Duration = Duration::from_millis(97);
const IDLE_FOR: Duration = Duration::from_secs(20);

struct Subject {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    _pty: Box<dyn MasterPty + Send>,
}

impl Subject {
    fn start(scene: &str, folder: &tempfile::TempDir) -> Result<Self> {
        let pty = native_pty_system().openpty(SIZE)?;
        let mut command = CommandBuilder::new(env::current_exe()?);
        command.args(["--replay", scene]);
        command.cwd(folder.path());
        command.env("TERM", "xterm-256color");
        command.env("LC_ALL", "C.UTF-8");
        let child = pty.slave.spawn_command(command)?;
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader()?, channel());
        thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        let emulator = vt100::Parser::new(SIZE.rows.try_into()?, SIZE.cols.try_into()?, 0);
        Ok(Self { child, keyboard: pty.master.take_writer()?, output, emulator, _pty: pty.master })
    }

    fn wait_for(&mut self, text: &str) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(10);
        while !self.emulator.screen().contents().contains(text) {
            let bytes =
                self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            self.emulator.process(&bytes.with_context(|| format!("{text:?} never appeared"))?);
        }
        Ok(())
    }

    fn watch(&mut self, time: Duration) {
        let deadline = Instant::now() + time;
        while let Ok(bytes) =
            self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            self.emulator.process(&bytes);
        }
    }

    fn about(&self, file: &str) -> Result<String> {
        let id = self.child.process_id().context("the interface has gone")?;
        Ok(fs::read_to_string(format!("/proc/{id}/{file}"))?)
    }

    fn megabytes(&self, field: &str) -> Result<f64> {
        let status = self.about("status")?;
        let value =
            status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(value.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }

    /// User and system time of all threads, which the kernel counts in hundredths of a second.
    fn cpu_seconds(&self) -> Result<f64> {
        let stat = self.about("stat")?;
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn flood(folder: &tempfile::TempDir) -> Result<()> {
    let mut subject = Subject::start("flood", folder)?;
    subject.wait_for("200 running")?;
    subject.watch(Duration::from_secs(5));
    let (early, cpu_before, began) =
        (subject.megabytes("VmRSS:")?, subject.cpu_seconds()?, Instant::now());
    let mut delays = Vec::new();
    for press in 0..PRESSES {
        let (key, effect) = [("\x1b[B", "▸ node001"), ("\x1b[A", "▸ node000")][press % 2];
        let pressed = Instant::now();
        subject.keyboard.write_all(key.as_bytes())?;
        subject.wait_for(effect)?;
        delays.push(pressed.elapsed());
        subject.watch(BETWEEN_PRESSES);
    }
    let (late, peak) = (subject.megabytes("VmRSS:")?, subject.megabytes("VmHWM:")?);
    let load = 100.0 * (subject.cpu_seconds()? - cpu_before) / began.elapsed().as_secs_f64();
    let rate = fs::read_to_string(folder.path().join(replay::RATE_FILE))?.parse::<f64>()?;
    delays.sort();
    let (median, p99, worst) =
        (delays[PRESSES / 2], delays[PRESSES * 99 / 100], delays[PRESSES - 1]);
    println!(
        "flood: {rate:.0} lines a second for {:.0?}, none dropped, {load:.0}% of a core",
        began.elapsed()
    );
    println!(
        "key to redraw, {PRESSES} keys: median {median:.1?}, 99th percentile {p99:.1?}, worst {worst:.1?}"
    );
    println!("memory: {early:.1} MB after 5 s, {late:.1} MB at the end, {peak:.1} MB at most");
    ensure!(rate >= 0.99 * replay::LINES_A_SECOND, "the interface held the output up");
    ensure!(p99 < Duration::from_millis(50), "keys are slow");
    ensure!(peak < 100.0 && late < early + 2.0, "memory is too large, or grows");
    Ok(())
}

fn idle(scene: &str, sign: &str, folder: &tempfile::TempDir) -> Result<()> {
    let mut subject = Subject::start(scene, folder)?;
    subject.wait_for(sign)?;
    let before = subject.cpu_seconds()?;
    subject.watch(IDLE_FOR);
    let load = 100.0 * (subject.cpu_seconds()? - before) / IDLE_FOR.as_secs_f64();
    println!("idle, {scene}: {load:.2}% of a core over {IDLE_FOR:?}");
    ensure!(load < 1.0, "it is busy doing nothing");
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--replay", scene] => replay::play(scene),
        ref given if given.contains(&"--bench") => {
            let folder = tempfile::tempdir()?;
            flood(&folder)?;
            idle("wizard", "Which machines", &folder)?;
            idle("paused", "Paused", &folder)?;
            idle("quiet", "200 running", &folder)
        }
        _ => {
            println!("skipped: run with `cargo bench`");
            Ok(())
        }
    }
}
