use futures::future::try_join_all;
use kubewright_ssh::SecretKind::{Password, Su, Sudo};
use kubewright_ssh::{Become, Error, Stdin, Target};

use crate::machine::*;
use crate::person::{Person, connector};

const AWKWARD: &str = r#"it's "$(touch /run/ran)" \ `x`"#;

fn ops() -> Target {
    target("ops", "127.0.0.1")
}

#[test]
#[ignore = "needs root and sshd"]
fn every_login_shell_works_with_every_way_to_root() {
    isolated(async {
        write("/run/banner", "Authorised use only. Password:\n");
        sshd_with_key("Banner /run/banner\nSetEnv LC_ALL=absent.UTF-8");
        set_password("root", AWKWARD);
        let noise = "echo hello; printf 'Password: ' >&2; printf unfinished; umask 077\n";
        for shell in ["bash", "dash", "zsh", "fish"] {
            add_user(shell, &format!("/bin/{shell}"), AWKWARD);
            sh(&format!("install -d -o {shell} /home/{shell}/.config /home/{shell}/.config/fish"));
            for file in [".bashrc", ".zshenv", ".config/fish/config.fish"] {
                write(&format!("/home/{shell}/{file}"), noise);
            }
            for (rules, method) in [
                ("ALL ALL=(ALL) NOPASSWD: ALL", None),
                ("ALL ALL=(ALL) ALL", None),
                ("Defaults requiretty\nALL ALL=(ALL) ALL", None),
                ("", Some(Become::Su)),
            ] {
                println!("{shell}, {rules:?}");
                sudoers(rules);
                let node = Target {
                    become_method: method,
                    become_password: Some(AWKWARD.into()),
                    ..target(shell, "127.0.0.1")
                };
                assert_runs_as_root(&connector().connect(&node).await.unwrap()).await;
            }
        }
        assert_eq!(wrong_passwords(), 0);
        sh("test ! -e /run/ran");
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn requiretty_works_without_a_password_and_with_logging() {
    isolated(async {
        sshd_with_key("PermitTTY no");
        add_user("ops", "/bin/sh", "secret");
        for defaults in ["requiretty", "requiretty, log_output", "log_output"] {
            sudoers(&format!("Defaults {defaults}\nops ALL=(ALL) NOPASSWD: ALL"));
            assert_runs_as_root(&connector().connect(&ops()).await.unwrap()).await;
        }
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn sudo_tries_the_login_password_and_then_asks_once() {
    isolated(async {
        sshd(22, "");
        add_user("ops", "/bin/sh", "secret");
        set_password("root", "other");
        let nodes = ["127.0.0.1", "127.0.0.2", "127.0.0.3"].map(|host| target("ops", host));
        for (defaults, asked) in [("", vec![Password]), ("Defaults rootpw", vec![Password, Sudo])] {
            sudoers(&format!("{defaults}\nops ALL=(ALL) ALL"));
            let (connector, person) = Person::answering(&["secret", "other"]).sit_down();
            try_join_all(nodes.iter().map(|node| connector.connect(node))).await.unwrap();
            assert_eq!(person.was_asked(), asked);
        }
        assert_eq!(wrong_passwords(), 1);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn su_serves_where_sudo_is_missing_or_forbidden() {
    isolated(async {
        sshd_with_key("");
        add_user("ops", "/bin/bash", "secret");
        set_password("root", "other");
        let (asking, person) = Person::answering(&["secret", "other"]).sit_down();
        assert_runs_as_root(&asking.connect(&ops()).await.unwrap()).await;
        assert_eq!(person.was_asked(), [Sudo, Su]);

        hide_program("sudo");
        let (asking, person) = Person::answering(&["typo", "other"]).sit_down();
        assert_runs_as_root(&asking.connect(&ops()).await.unwrap()).await;
        assert_eq!(person.was_asked(), [Su, Su]);
        let error = connector().connect(&ops()).await.unwrap_err();
        assert!(error.to_string().contains("has no sudo"), "{error}");
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn each_obstacle_to_root_has_its_own_message() {
    isolated(async {
        sshd_with_key("");
        add_user("ops", "/bin/sh", "secret");
        for (rules, password, id, words) in [
            ("ops ALL=(ALL) ALL", None, "sudo-needs-password", "sudo needs the password"),
            ("ops ALL=(ALL) ALL", Some("typo"), "ssh-become-failed", "sudo password was refused"),
            ("ops ALL=(ALL) ALL", Some("secret\nid"), "ssh-become-failed", "line break"),
            ("", Some("secret"), "sudo-not-allowed", "not in the sudoers file"),
            ("ops ALL=(ALL) /bin/ls", Some("secret"), "sudo-not-allowed", "not allowed to execute"),
        ] {
            sudoers(rules);
            let node = Target { password: password.map(Into::into), ..ops() };
            let error = connector().connect(&node).await.unwrap_err();
            assert!(error.id() == id && error.to_string().contains(words), "{error}");
            assert!(!error.to_string().contains("kubewright_script"), "{error}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_password_never_becomes_input_nor_is_repeated_once_stale() {
    isolated(async {
        sshd_with_key("");
        add_user("ops", "/bin/sh", "secret");
        sudoers("ops ALL=(ALL) ALL");
        let node = Target { become_password: Some("secret".into()), ..ops() };
        let connection = connector().connect(&node).await.unwrap();

        sudoers("ops ALL=(ALL) NOPASSWD: ALL");
        let outcome = capture(&connection, "cat", Stdin::Bytes(b"input".into())).await;
        assert_eq!(outcome, (0, b"input".into(), String::new()));

        sudoers("ops ALL=(ALL) ALL");
        set_password("ops", "changed");
        for _ in 0..3 {
            let error = connection.run("true", Stdin::None, &mut |_, _| {}).await.unwrap_err();
            assert!(matches!(error, Error::BecomeFailed { .. }), "{error}");
        }
        eventually("sudo has ended", || sh("grep -lsx sudo /proc/[0-9]*/comm || true").is_empty())
            .await;
        assert_eq!(wrong_passwords(), 1);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn two_wrong_passwords_do_not_trip_faillock() {
    isolated(async {
        sshd_with_key("");
        add_user("ops", "/bin/sh", "secret");
        write(
            "/etc/pam.d/sudo",
            "auth requisite pam_faillock.so preauth deny=3\n\
             auth sufficient pam_unix.so nodelay\n\
             auth [default=die] pam_faillock.so authfail deny=3 nodelay\n",
        );
        for defaults in ["", "Defaults requiretty"] {
            sudoers(&format!("{defaults}\nops ALL=(ALL) ALL"));
            let (connector, _) = Person::answering(&["one", "two", "secret"]).sit_down();
            assert_eq!(connector.connect(&ops()).await.unwrap_err().id(), "ssh-become-failed");
            connector.connect(&ops()).await.unwrap();
            assert_eq!(sh("faillock --user ops | grep -c ' V$'; faillock --user ops --reset"), "2");
        }
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn sudo_and_su_are_understood_on_a_german_machine() {
    isolated(async {
        sh(
            "mount -t tmpfs tmpfs /usr/lib/locale; localedef --no-archive -i de_DE -f ISO-8859-1 de_DE",
        );
        sshd_with_key("SetEnv LC_ALL=de_DE LANGUAGE=de");
        add_user("ops", "/bin/bash", "secret");
        set_password("root", "secret");
        sudoers("ops ALL=(ALL) ALL");
        let said =
            sh("ssh -F none -i id_ed25519 -oStrictHostKeyChecking=accept-new ops@127.0.0.1 \
                       sudo -n true 2>&1 || true");
        assert!(said.contains("Passwort"), "the locale has no effect: {said}");
        for method in [Become::Sudo, Become::Su] {
            let (connector, _) = Person::answering(&["typo", "secret"]).sit_down();
            let connection =
                connector.connect(&Target { become_method: Some(method), ..ops() }).await;
            assert_runs_as_root(&connection.unwrap()).await;
        }
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_logging_sudo_loses_no_input_or_output() {
    isolated(async {
        sshd_with_key("");
        add_user("ops", "/bin/sh", "secret");
        for (defaults, tag) in
            [("log_output", "NOPASSWD"), ("log_input, log_output, !use_pty", "PASSWD")]
        {
            sudoers(&format!("Defaults {defaults}, !compress_io\nops ALL=(ALL) {tag}: ALL"));
            let node = Target { password: Some("secret".into()), ..ops() };
            let connection = connector().connect(&node).await.unwrap();
            for script in ["cat", "dd bs=512"].repeat(5) {
                let (_, echoed, _) =
                    capture(&connection, script, Stdin::Bytes(vec![7; 900_000])).await;
                assert_eq!(echoed.len(), 900_000, "{defaults}: {script}");
            }
        }
    });
}
