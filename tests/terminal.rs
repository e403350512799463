//! The real binary in a pseudo-terminal. Its only hosts are loopback ports that the test holds.

use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use kubewright_lab::harness::{Terminal, key};
use tempfile::TempDir;

const FIRST_PAGE: &str = "Which machines will form the cluster?";
const WHEEL_DOWN: &str = "\x1b[<65;10;10M";

fn start(folder: &TempDir, args: &[&str], variables: &[(&str, &str)]) -> Result<Terminal> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubewright"));
    command.args(args).current_dir(folder).env("HOME", folder.path());
    command.env_remove("SSH_AUTH_SOCK").env_remove("NO_COLOR").envs(variables.iter().copied());
    let mut terminal = Terminal::start(&command, &folder.path().join("screens"))?;
    terminal.resize(80, 24)?;
    Ok(terminal)
}

fn wizard(folder: &TempDir) -> Result<Terminal> {
    let mut terminal = start(folder, &[], &[])?;
    terminal.wait_for(FIRST_PAGE)?;
    Ok(terminal)
}

/// A host that takes connections and never says a word.
fn silent_host(address: &str) -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind((address, 0))?;
    let place = listener.local_addr()?.to_string();
    Ok((listener, place))
}

fn step(terminal: &mut Terminal, keys: &str, effect: &str) -> Result<()> {
    terminal.send(keys)?;
    terminal.wait_for(effect)
}

fn assert_restored(terminal: &Terminal) {
    let cells = terminal.cells();
    assert!(!cells.alternate_screen() && !cells.bracketed_paste() && !cells.hide_cursor());
    assert_eq!(cells.mouse_protocol_mode(), Default::default());
}

fn signal(terminal: &Terminal, name: &str) -> Result<()> {
    let id = terminal.process_id().context("it has already gone")?.to_string();
    assert!(Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &id]).status()?.success());
    Ok(())
}

#[test]
fn a_pasted_list_fills_the_table_and_is_not_taken_for_keys() -> Result<()> {
    let folder = TempDir::new()?;
    let mut terminal = wizard(&folder)?;
    terminal.paste("127.0.0.11\n\n127.0.0.12\n\n127.0.0.13\n127.0.0.21\n")?;
    terminal.wait_for("3 control planes, 1 worker")?;
    assert!(terminal.screen().contains(FIRST_PAGE));
    step(&mut terminal, &WHEEL_DOWN.repeat(2), "▸ master2")
}

#[test]
fn going_back_loses_nothing() -> Result<()> {
    let (folder, (_host, place)) = (TempDir::new()?, silent_host("127.0.0.11")?);
    let mut terminal = wizard(&folder)?;
    step(&mut terminal, &format!("{place}\r\rdeploy\rsesame\r"), "connecting")?;
    step(&mut terminal, key::ESCAPE, "How do you log in")?;
    step(&mut terminal, key::ESCAPE, "127.0.0.11   control-plane")?;
    step(&mut terminal, key::ENTER, "deploy")?;
    assert!(terminal.screen().contains("••••••") && !terminal.screen().contains("sesame"));
    Ok(())
}

#[test]
fn it_follows_the_terminals_size() -> Result<()> {
    let folder = TempDir::new()?;
    let mut terminal = wizard(&folder)?;
    step(&mut terminal, "127.0.0.11-13", "3 nodes")?;
    terminal.resize(50, 12)?;
    terminal.wait_for("It is 50x12")?;
    terminal.resize(170, 50)?;
    terminal.wait_for("So far")?;
    terminal.wait_for("? help")?;
    assert_eq!(terminal.screen().lines().count(), 50);
    assert!(terminal.screen().contains("127.0.0.11-13"));
    Ok(())
}

#[test]
fn a_dead_host_fails_alone_while_a_silent_one_freezes_nothing() -> Result<()> {
    let folder = TempDir::new()?;
    let ((_silent, slow), (hanging_up, dead)) =
        (silent_host("127.0.0.11")?, silent_host("127.0.0.12")?);
    let (called, calls) = std::sync::mpsc::channel();
    std::thread::spawn(move || hanging_up.incoming().try_for_each(|_| called.send(())));
    let mut terminal = wizard(&folder)?;
    terminal.paste(&format!("{slow}\n{dead}\n"))?;
    step(&mut terminal, "\r\r\r", "▸ ✗ worker1")?;
    assert!(terminal.screen().contains("connecting"), "{}", terminal.screen());
    step(&mut terminal, "e", "Edit worker1")?;
    calls.try_iter().count();
    terminal.send(key::ENTER)?;
    calls.recv_timeout(Duration::from_secs(30)).context("the edited row was not probed again")?;
    step(&mut terminal, key::ENTER, "Not reached yet: master1, worker1")
}

#[test]
fn ctrl_c_in_the_wizard_keeps_a_draft() -> Result<()> {
    let folder = TempDir::new()?;
    let mut terminal = wizard(&folder)?;
    step(&mut terminal, "127.0.0.11-13\r", "3 control planes")?;
    terminal.send(key::CTRL_C)?;
    assert_eq!(terminal.wait_for_exit()?, 130);
    assert_restored(&terminal);
    assert!(terminal.screen().contains("kept as a draft"), "{}", terminal.screen());
    wizard(&folder)?.wait_for("3 control planes")
}

#[test]
fn ctrl_c_in_a_build_asks_and_then_says_how_to_resume() -> Result<()> {
    let (folder, (host, _)) = (TempDir::new()?, silent_host("127.0.0.11")?);
    let file = format!(
        "apiVersion: kubewright/v1\nkind: Cluster\nname: lab\nkubernetes: {{ version: \"1.33.4\" }}\n\
         ssh: {{ port: {} }}\nnodes: [{{ name: one, address: 127.0.0.11, role: control-plane }}]\n",
        host.local_addr()?.port()
    );
    std::fs::write(folder.path().join("one.yaml"), file)?;
    let mut terminal = start(&folder, &["apply", "-f", "one.yaml"], &[])?;
    terminal.wait_for("1 running")?;
    step(&mut terminal, key::CTRL_C, "Stop at a safe point?")?;
    terminal.send("n")?;
    terminal.wait_for_absence("Stop at a safe point?")?;
    step(&mut terminal, key::CTRL_C, "Stop at a safe point?")?;
    terminal.send("y")?;
    assert_eq!(terminal.wait_for_exit()?, 130);
    assert_restored(&terminal);
    assert!(terminal.screen().contains("kubewright apply -f one.yaml"), "{}", terminal.screen());
    Ok(())
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_the_draft() -> Result<()> {
    for name in ["TERM", "HUP"] {
        let folder = TempDir::new()?;
        let mut terminal = wizard(&folder)?;
        step(&mut terminal, "127.0.0.11\r", "1 control plane")?;
        signal(&terminal, name)?;
        assert_eq!(terminal.wait_for_exit()?, 130, "{name}");
        assert_restored(&terminal);
        wizard(&folder)?.wait_for("127.0.0.11")?;
    }
    Ok(())
}

#[test]
fn a_file_that_cannot_be_read_is_named_on_a_restored_terminal() -> Result<()> {
    let folder = TempDir::new()?;
    std::fs::write(folder.path().join("cluster.yaml"), "name: lab\nnodes: [\n")?;
    let mut terminal = start(&folder, &["wizard"], &[])?;
    assert_eq!(terminal.wait_for_exit()?, 2);
    assert_restored(&terminal);
    assert!(terminal.screen().contains("cluster.yaml"), "{}", terminal.screen());
    Ok(())
}

#[test]
fn the_environment_chooses_language_alphabet_and_colour() -> Result<()> {
    let folder = TempDir::new()?;
    start(&folder, &[], &[("LC_ALL", "zh_CN.UTF-8")])?.wait_for("用哪些机器组建集群？")?;
    start(&folder, &["--lang", "zh"], &[])?.wait_for("用哪些机器组建集群？")?;

    let mut console = start(&folder, &[], &[("TERM", "linux"), ("LC_ALL", "zh_CN.UTF-8")])?;
    console.wait_for("? help")?;
    assert!(console.screen().is_ascii(), "{}", console.screen());

    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let mut terminal = start(&folder, &[], &[("NO_COLOR", no_color)])?;
        terminal.wait_for(FIRST_PAGE)?;
        let badge = terminal.cells().cell(0, 1).context("no such cell")?;
        assert!(badge.inverse());
        assert_eq!(badge.fgcolor() != Default::default(), is_coloured);
    }
    Ok(())
}
