use std::time::{Duration, Instant};

use futures::future::join_all;
use kubewright_ssh::Target;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::machine::*;
use crate::person::connector;

#[test]
#[ignore = "needs root and sshd"]
fn each_failure_has_its_own_message_within_ten_seconds() {
    isolated(async {
        sshd_with_key("");
        sshd(23, "PasswordAuthentication no\nAuthorizedKeysFile none");
        sshd(24, "ForceCommand echo Please log in as ubuntu");
        sshd(25, "AllowTcpForwarding no");
        sshd(26, "Ciphers 3des-cbc");
        let _silent = TcpListener::bind("127.0.0.1:30").await.unwrap();
        // A listener whose queue is full drops further packets, as a firewall would.
        let full = TcpSocket::new_v4().unwrap();
        full.bind("127.0.0.1:31".parse().unwrap()).unwrap();
        let _full = full.listen(0).unwrap();
        let _queued = TcpStream::connect("127.0.0.1:31").await.unwrap();
        let web = TcpListener::bind("127.0.0.1:32").await.unwrap();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = web.accept().await {
                let _ = client.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await;
            }
        });
        write("config", "Host proxied\nProxyCommand sh -c 'echo no tunnel today >&2'\n");

        let on = |port| Target { port: Some(port), ..root() };
        let through = |bastion: &str, node| Target { proxy_jump: Some(bastion.into()), ..node };
        let cases = [
            (on(29), "ssh-refused", "refused the connection on port 29"),
            (on(30), "ssh-timed-out", "did not answer on port 30"),
            (on(31), "ssh-timed-out", "did not answer on port 31"),
            (on(32), "ssh-handshake-failed", "Check that this is an SSH server"),
            (on(26), "ssh-handshake-failed", "3des-cbc"),
            (target("root", "nowhere.invalid"), "ssh-unknown-name", "nowhere.invalid does not"),
            (target("root", "proxied"), "ssh-unreachable", "no tunnel today"),
            (target("root", "a;b"), "ssh-config-invalid", "not a valid host name"),
            (on(23), "ssh-auth-failed", "the only key was not accepted"),
            (
                Target { identity_file: Some("absent".into()), ..on(23) },
                "ssh-auth-failed",
                "absent: there is no such file",
            ),
            (on(24), "ssh-shell-failed", "Please log in as ubuntu"),
            (through("127.0.0.2:25", root()), "ssh-forwarding-refused", "bastion 127.0.0.2"),
            (through("127.0.0.2", on(29)), "ssh-unreachable", "bastion 127.0.0.2 could not"),
            (through("127.0.0.2:29", root()), "ssh-refused", "127.0.0.2 refused"),
        ];
        join_all(cases.map(async |(node, id, words)| {
            let started = Instant::now();
            let error = connector().connect(&node).await.unwrap_err();
            assert!(error.id() == id && error.to_string().contains(words), "not {id}: {error}");
            assert!(started.elapsed() < Duration::from_secs(10), "slow: {error}");
        }))
        .await;
    });
}
