use kubewright_doctor::explain;
use kubewright_model::{FindingId, Severity};

use crate::site::*;

/// The id of lines that should give no error.
const HARMLESS: &str = "none";

/// What is wrong with the answer for one log, if anything.
fn miss(id: &str, log: &str) -> Option<String> {
    let findings = explain(log);
    let is_right = match id {
        HARMLESS => errors(&findings).is_empty(),
        _ => findings.first().is_some_and(|finding| finding.id.as_str() == id),
    };
    let got: Vec<_> = findings.iter().map(|finding| &finding.id).collect();
    (!is_right).then(|| format!("{id}: got {got:?} for {log}"))
}

#[test]
fn each_wording_gives_its_cause_first() {
    let cases = include_str!("wordings.txt").lines().filter(|line| !line.starts_with('#'));
    let misses: Vec<_> = cases
        .map(|line| line.split_once(' ').unwrap())
        .filter_map(|(id, log)| miss(id, &log.replace(" ⏎ ", "\n")))
        .collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn the_cause_comes_before_the_symptom_that_was_noticed() {
    let findings =
        explain("salt-minion dead but pid file exists\n[ERROR] The master key has changed");
    assert_eq!(errors(&findings), ["salt-master-key-changed", "stale-pid-file"]);
    assert_eq!(findings[1].caused_by.map(FindingId::as_str), Some("salt-master-key-changed"));
}

#[test]
fn a_shared_symptom_gives_candidates_and_how_to_tell_them_apart() {
    let findings = explain("error execution phase wait-control-plane: timed out");
    assert_eq!(errors(&findings), NONE);
    assert!(findings.len() > 2);
    assert!(findings.iter().all(|f| f.evidence.iter().any(|line| line.starts_with("To check"))));
}

#[test]
fn an_unknown_wording_gets_a_guess_and_an_unrelated_line_none() {
    let findings = explain("error: this host has no route by default");
    assert_eq!(warnings(&findings)[0], "no-default-route");
    assert_eq!(at(Severity::Info, &findings), ["unexplained-failure"]);
    assert_eq!(explain("fatal: not a git repository").len(), 1);
}

#[test]
fn one_early_line_is_found_in_a_long_log() {
    let noise: String = (0..20_000).map(|n| format!("I0101 {n} syncing pod {n:x}\n")).collect();
    let findings = explain(&format!("E: dpkg was interrupted\n{noise}"));
    assert_eq!(errors(&findings), ["dpkg-interrupted"]);
}

#[test]
fn any_text_gets_an_answer_that_is_safe_to_print() {
    for text in ["", "\u{0}\u{1b}[2J\u{1b}]0;x\u{7}error: 节点", &"错".repeat(5000)] {
        let findings = explain(text);
        assert_eq!(at(Severity::Info, &findings), ["unexplained-failure"]);
        let is_fit = |line: &String| line.chars().count() < 500 && !line.contains(char::is_control);
        assert!(findings[0].evidence.iter().all(is_fit));
    }
}
