use std::time::Duration;

use futures::future::{join_all, try_join_all};
use kubewright_ssh::SecretKind::{Challenge, Passphrase, Password};
use kubewright_ssh::{Error, LoginMethod, Target};

use crate::machine::*;
use crate::person::{Person, connector};

const AWKWARD: &str = r#"it's "$(reboot)" \ `x` 密码"#;
const QUESTIONS_ONLY: &str = "PasswordAuthentication no\nKbdInteractiveAuthentication yes";

/// The first codes of the HOTP test secret in RFC 4226.
pub const CODES: [&str; 2] = ["755224", "287082"];

/// Makes sshd ask `user` for a one-time code after the password.
pub fn require_code(user: &str) {
    write("/etc/users.oath", &format!("HOTP {user} - 3132333435363738393031323334353637383930\n"));
    let stack = format!(
        "auth required pam_unix.so nodelay\n\
         auth [success=1 default=ignore] pam_succeed_if.so user != {user}\n\
         auth required pam_oath.so usersfile=/etc/users.oath\n\
         auth required pam_permit.so\n"
    );
    write("/etc/pam.d/sshd", &stack);
}

fn nodes(count: usize) -> Vec<Target> {
    (1..=count).map(|n| target("root", &format!("127.0.0.{n}"))).collect()
}

#[test]
#[ignore = "needs root and sshd"]
fn a_password_is_asked_once_and_a_typo_reaches_one_node() {
    isolated(async {
        set_password("root", AWKWARD);
        for (port, settings) in [(22, ""), (23, QUESTIONS_ONLY)] {
            sshd(port, settings);
            let before = wrong_passwords();
            let (connector, person) = Person::answering(&["typo", AWKWARD]).sit_down();
            let nodes: Vec<_> =
                nodes(5).into_iter().map(|node| Target { port: Some(port), ..node }).collect();
            let connections =
                try_join_all(nodes.iter().map(|node| connector.connect(node))).await.unwrap();
            assert!(connections.iter().all(|c| c.login().method == LoginMethod::Password));
            assert_eq!(person.was_asked(), [Password, Password]);
            assert_eq!(wrong_passwords() - before, 1);
        }
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_node_with_another_password_is_asked_about_once() {
    isolated(async {
        sshd(22, "");
        let (connector, person) = Person::answering(&["first", "second"]).sit_down();
        let nodes = nodes(2);
        for _ in 0..2 {
            for (node, password) in nodes.iter().zip(["first", "second"]) {
                set_password("root", password);
                connector.connect(node).await.unwrap();
            }
        }
        assert_eq!((person.was_asked(), wrong_passwords()), (vec![Password, Password], 1));
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn wrong_passwords_stop_short_of_a_lockout() {
    isolated(async {
        sshd(22, "KbdInteractiveAuthentication yes");
        set_password("root", "secret");
        let (typing, _) = Person::answering(&["one", "two", "three"]).sit_down();
        let error = typing.connect(&root()).await.unwrap_err();
        assert!(error.to_string().contains("the password was refused"), "{error}");
        assert_eq!((error.id(), wrong_passwords()), ("ssh-auth-failed", 2));

        let headless = connector();
        let nodes: Vec<_> = nodes(6)
            .into_iter()
            .map(|node| Target { password: Some("stale".into()), ..node })
            .collect();
        for outcome in join_all(nodes.iter().map(|node| headless.connect(node))).await {
            assert_eq!(outcome.unwrap_err().id(), "ssh-auth-failed");
        }
        assert_eq!(wrong_passwords(), 4);

        let error = connector().connect(&root()).await.unwrap_err();
        assert!(matches!(error, Error::SecretNeeded { kind: Password, .. }), "{error}");
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_slow_answer_outlasts_the_login_grace_time() {
    isolated(async {
        set_password("root", "secret");
        add_user("coded", "/bin/sh", "secret");
        sudoers("coded ALL=(ALL) NOPASSWD: ALL");
        require_code("coded");
        authorized_key("locked", "-t ed25519 -a 1 -N sesame");
        let cases = [
            (22, "", root(), vec!["secret"], vec![Password]),
            (23, QUESTIONS_ONLY, root(), vec!["secret"], vec![Password]),
            (
                24,
                "",
                Target { identity_file: Some("locked".into()), ..root() },
                vec!["sesame"],
                vec![Passphrase],
            ),
            (
                25,
                QUESTIONS_ONLY,
                Target { password: Some("secret".into()), ..target("coded", "127.0.0.1") },
                vec![CODES[0]],
                vec![Challenge],
            ),
        ];
        for (port, settings, ..) in &cases {
            sshd(*port, &format!("LoginGraceTime 3\n{settings}"));
        }
        join_all(cases.map(async |(port, _, node, answers, asked)| {
            let delay = Duration::from_millis(3500);
            let (connector, person) = Person { delay, ..Person::answering(&answers) }.sit_down();
            connector.connect(&Target { port: Some(port), ..node }).await.unwrap();
            assert_eq!(person.was_asked(), asked);
            assert_eq!(logged(port, "Connection from"), 3, "for the host key, expired, and anew");
        }))
        .await;
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_key_and_a_code_together_survive_a_mistyped_code() {
    isolated(async {
        sshd_with_key(
            "KbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive",
        );
        set_password("root", "secret");
        require_code("root");
        let (connector, person) =
            Person::answering(&["secret", "000000", "secret", CODES[0]]).sit_down();
        let connection = connector.connect(&root()).await.unwrap();
        assert!(matches!(connection.login().method, LoginMethod::Key { .. }));
        assert_eq!(person.was_asked(), [Password, Challenge, Password, Challenge]);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn an_expired_password_is_named() {
    isolated(async {
        sshd(22, "");
        sshd(23, QUESTIONS_ONLY);
        add_user("ops", "/bin/sh", "secret");
        sh("chage -d 0 ops");
        for port in [22, 23] {
            let node = Target {
                port: Some(port),
                password: Some("secret".into()),
                ..target("ops", "127.0.0.1")
            };
            let error = connector().connect(&node).await.unwrap_err();
            assert!(error.to_string().contains("password has expired"), "{error}");
        }
    });
}
