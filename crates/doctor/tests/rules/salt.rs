//! What today's Salt cannot be made to do in the lab, on the words of old releases; and the guards.

use kubewright_model::{
    Action, Finding, FindingId, Probe, Risk, SaltAction, SaltDaemon, SaltProbe,
};

use crate::site::*;

const MINION: &str = "manager init\nenabled\npki /etc/salt/pki/minion\nkey 11\nid web\n\
                      master 192.0.2.11\nport 4506\ncached aa\n";
const DEAD: &str = "pidfile /var/run/salt-minion.pid\npid 12704 dead\n";
const SIGNED_IN: &str = "process 7\nconnected 4505\n";
const DID_NOT_AUTHENTICATE: &str = "log 2015-12-15 16:35:06,519 [salt.crypt][CRITICAL][12704] \
                                    The Salt Master server‘s public key did not authenticate!\n";
const PENDING: &str = "log 2015-04-13 17:34:35,621 [salt.crypt][ERROR   ] The Salt Master has \
                       cached the public key for this node, this salt minion will wait\n";

fn with_minion(lines: &[&str]) -> TestCluster {
    let mut site = TestCluster::built();
    let text = format!("{MINION}{}", lines.concat());
    site.answer("worker1", Probe::Salt(SaltProbe::Daemon(SaltDaemon::Minion)), &text);
    site
}

fn with_master(mut site: TestCluster, lines: &str, keys: &str) -> TestCluster {
    let text = format!("manager systemd\nprocess 5\nlistening 4506\nport 4506\n{lines}");
    site.answer("master1", Probe::Salt(SaltProbe::Daemon(SaltDaemon::Master)), &text);
    site.answer("master1", Probe::Salt(SaltProbe::Keys { id: "web".into() }), keys);
    site
}

fn chain(findings: &[Finding]) -> Vec<(&str, Option<&str>)> {
    findings
        .iter()
        .map(|finding| (finding.id.as_str(), finding.caused_by.map(FindingId::as_str)))
        .collect()
}

#[test]
fn salt_2015_dies_of_a_changed_key_and_only_trust_mends_it() {
    let findings = with_minion(&[DEAD, DID_NOT_AUTHENTICATE]).doctor();
    let cause = "salt-master-key-changed";
    assert_eq!(chain(&findings), [(cause, None), ("stale-pid-file", Some(cause))]);
    assert!(findings[0].remedies.iter().all(|remedy| remedy.risk == Risk::Trust));
    assert!(findings[0].evidence.iter().any(|line| line.contains("cannot be compared")));
}

#[test]
fn an_old_pycrypto_is_named_until_the_library_loads_again() {
    let mut site = with_minion(&[DEAD, "log NameError: global name 'AES' is not defined\n"]);
    let findings = site.doctor();
    let cause = "salt-crypto-library-broken";
    assert_eq!(chain(&findings), [(cause, None), ("stale-pid-file", Some(cause))]);
    assert!(findings[0].remedies[0].summary.contains("pycrypto"));
    site.answer("worker1", Probe::Salt(SaltProbe::Crypto(SaltDaemon::Minion)), "works\n");
    assert_eq!(errors(&site.doctor()), ["stale-pid-file@worker1"]);
}

#[test]
fn the_masters_own_files_outweigh_old_log_lines() {
    let site = with_minion(&[SIGNED_IN, DID_NOT_AUTHENTICATE, PENDING]);
    assert_eq!(errors(&with_master(site, "key aa\n", "accepted 11\n").doctor()), NONE);
    assert_eq!(errors(&with_minion(&[DEAD, PENDING]).doctor()), ["stale-pid-file@worker1"]);
}

#[test]
fn a_pin_is_never_dropped_and_may_be_of_another_hash() {
    let findings = with_minion(&[DEAD, "pin aa\n", DID_NOT_AUTHENTICATE]).doctor();
    assert!(actions(&findings[0]).is_empty());
    let pinned =
        |pin| with_master(with_minion(&[SIGNED_IN, pin]), "key aa\ndigest 5d\n", "accepted 11");
    assert_eq!(errors(&pinned("pin 5d\n").doctor()), NONE);
    let trust =
        SaltAction::TrustMaster { master: Some("master1".into()), fingerprint: Some("aa".into()) };
    assert_eq!(actions(&pinned("pin 6e\n").doctor()[0])[0], &Action::Salt(trust));
}

#[test]
fn clones_with_one_key_are_found_though_the_master_accepts_both() {
    let mut site = with_master(with_minion(&[SIGNED_IN]), "key aa\n", "accepted 11\n");
    let probe = Probe::Salt(SaltProbe::Daemon(SaltDaemon::Minion));
    site.answer("master2", probe, &format!("{MINION}{SIGNED_IN}"));
    let shared = ["salt-minion-id-shared@master2", "salt-minion-id-shared@worker1"];
    assert_eq!(errors(&site.doctor()), shared);
}

#[test]
fn a_minion_that_nobody_runs_is_no_error_and_none_holds_up_a_build() {
    let mut site = with_minion(&[DEAD, DID_NOT_AUTHENTICATE]);
    assert_eq!(errors(&site.preflight()), NONE);
    let unused = MINION.replace("enabled\n", "").replace("192.0.2.11", "salt");
    site.answer("worker1", Probe::Salt(SaltProbe::Daemon(SaltDaemon::Minion)), &unused);
    assert_eq!(errors(&site.doctor()), NONE);
}

#[test]
fn a_denied_key_is_replaced_only_when_salt_says_that_nobody_answers() {
    let offers = |answer: &str| {
        let mut site = with_master(with_minion(&["process 7\n"]), "key aa\n", "accepted 22\n");
        site.answer("master1", Probe::Salt(SaltProbe::Holder { id: "web".into() }), answer);
        site.doctor().iter().any(|finding| !actions(finding).is_empty())
    };
    assert!(offers("web: Minion did not return. [No response]\n"));
    assert!(!offers("web: ['127.0.0.1', '192.0.2.99']\n") && !offers("") && !offers("Traceback"));
}

#[test]
fn an_older_complaint_of_a_minion_that_seems_well_is_a_warning() {
    let earlier = "earlier 2015-12-15 16:35:06,519 [ERROR ] The master key has changed\n";
    let site = with_minion(&[SIGNED_IN, earlier]);
    assert_eq!(warnings(&site.doctor()), ["salt-master-key-changed@worker1"]);
    assert_eq!(warnings(&with_master(site, "key aa\n", "accepted 11\n").doctor()), NONE);
}
