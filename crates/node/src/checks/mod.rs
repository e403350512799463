//! What the checks of a cluster's functions ask of a node.

use std::net::Ipv4Addr;

use kubewright_model::{Failure, Fingerprint};

use crate::{
    Machine, Script,
    net::{Reach, connect_script, dns_script},
};

/// Where a test pod echoes.
pub const ECHO_PORT: u16 = 8080;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vitals {
    /// The name and pid of each daemon that a signal has stopped.
    pub frozen: Vec<(String, String)>,
    /// Both are folders that the daemons write to.
    pub read_only: Vec<String>,
    pub full: Vec<String>,
    pub uses_containerd: bool,
    /// Why containerd does not serve the kubelet.
    pub silence: Option<String>,
    /// Each program that containerd needs and cannot run, and why.
    pub unusable: Vec<(String, String)>,
    pub pause_image: Option<String>,
    /// What the kubelet gives to pods.
    pub dns: Option<Ipv4Addr>,
    pub domain: Option<String>,
    /// The static pods that take no lease.
    pub unelected: Vec<String>,
    /// The network's sysctls that are 0.
    pub off: Vec<String>,
    /// The pod network's bridge or tunnel, if somebody has taken it down.
    pub down: Vec<String>,
    /// cni0 is there, with no address.
    pub has_bare_bridge: bool,
    /// Pods' links that are on no bridge.
    pub unplugged: Vec<String>,
    /// As `iptables -S` prints them.
    pub rules: String,
}

impl Vitals {
    fn parse(text: &str) -> Self {
        let all = |tag: &'static str| {
            let values = text.lines().filter_map(move |it| it.strip_prefix(tag)?.strip_prefix(' '));
            values.filter(|value| !value.is_empty()).map(str::to_owned)
        };
        let pair = |line: String| line.split_once(' ').map(|(a, b)| (a.to_owned(), b.to_owned()));
        Self {
            frozen: all("frozen").filter_map(pair).collect(),
            read_only: all("read-only").collect(),
            full: all("full").collect(),
            uses_containerd: text.lines().any(|line| line == "containerd"),
            silence: all("silent").next(),
            unusable: all("unusable").filter_map(pair).collect(),
            pause_image: all("pause").next(),
            dns: all("dns").find_map(|address| address.parse().ok()),
            domain: all("domain").next(),
            unelected: all("unelected").collect(),
            off: all("off").collect(),
            down: all("down").collect(),
            has_bare_bridge: all("bare").next().is_some(),
            unplugged: all("unplugged").collect(),
            rules: Vec::from_iter(text.lines().filter(|line| line.starts_with('-'))).join("\n"),
        }
    }
}

/// The network namespace of a pod that echoes on [`ECHO_PORT`].
#[derive(Clone)]
pub struct PodNetwork {
    machine: Machine,
    path: String,
}

impl Machine {
    pub async fn vitals(&self) -> Result<Vitals, Failure> {
        let script = Script::new(concat!(
            include_str!("../../scripts/kubelet-settings.sh"),
            include_str!("vitals.sh")
        ))
        .named("looking at the node");
        Ok(Vitals::parse(&self.read(script).await?))
    }

    pub async fn fingerprint(&self) -> Result<Fingerprint, Failure> {
        let script = Script::new(concat!(
            include_str!("../packages/query.sh"),
            include_str!("../boot/boot-state.sh"),
            include_str!("fingerprint.sh")
        ));
        Ok(Fingerprint::parse(&self.read(script.named("taking a fingerprint")).await?))
    }

    /// Only for a pod of our own, which has `address` on this machine.
    pub async fn lend_echo(&self, address: Ipv4Addr) -> Result<PodNetwork, Failure> {
        let script = Script::new(include_str!("lend-echo.sh")).arg(address).arg(ECHO_PORT);
        let path = self.read(script.named("listening in a test pod")).await?.trim().to_owned();
        Ok(PodNetwork { machine: self.clone(), path })
    }
}

impl PodNetwork {
    fn inside(&self, script: Script) -> Script {
        let inside = Script::new(r#"nsenter --net="$1" sh -c "$2""#).named("entering a test pod");
        inside.arg(&self.path).arg(script.render())
    }

    async fn read(&self, script: Script) -> Result<String, Failure> {
        self.machine.read(self.inside(script)).await
    }

    /// None if all came back. Otherwise how far it got: `Open` if only small packets pass.
    pub async fn echo(&self, host: Ipv4Addr, seconds: u8) -> Result<Option<Reach>, Failure> {
        let script = Script::new(include_str!("echo.sh")).arg(host).arg(ECHO_PORT).arg(seconds);
        let said = self.read(script).await?;
        Ok((said.trim() != "echoed").then(|| Reach::parse(said.trim())))
    }

    pub async fn reach(&self, host: Ipv4Addr, port: u16) -> Result<Reach, Failure> {
        Ok(Reach::parse(self.read(connect_script(host, port)).await?.trim()))
    }

    pub async fn resolve(&self, server: Ipv4Addr, name: &str) -> Result<Option<Ipv4Addr>, Failure> {
        self.machine.ask_dns(self.inside(dns_script(server, name))).await
    }
}

#[cfg(test)]
mod tests {
    use std::{io, net::TcpListener, thread};

    use super::*;
    use crate::script::run_in_local_shell;

    #[test]
    fn an_echo_is_told_from_a_connection_that_carries_nothing_and_from_none() {
        let try_port = |port: u16| {
            let script = Script::new(include_str!("echo.sh")).arg("127.0.0.1").arg(port).arg(2);
            String::from_utf8(run_in_local_shell(&script.render()).stdout).unwrap()
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = thread::spawn(move || {
            let stream = listener.accept().unwrap().0;
            io::copy(&mut &stream, &mut &stream).ok();
            listener
        });
        assert_eq!(try_port(port), "echoed\n");
        let deaf = server.join().unwrap();
        assert_eq!(try_port(port), "open\n");
        drop(deaf);
        assert_eq!(try_port(1), "refused\n");
    }

    #[test]
    fn no_line_with_a_password_is_in_a_checksum() {
        let script = include_str!("fingerprint.sh");
        let pattern = script.lines().find(|line| line.starts_with("secret=")).unwrap();
        let is_left_out = |line: &str| {
            let text = format!("{pattern}; echo '{line}' | grep -qiE \"$secret\"");
            run_in_local_shell(&text).status.success()
        };
        for line in [
            "    auth_pass sesame12",
            "auth = \"YTpi\"",
            "password = \"sesame\"",
            "Environment=HTTPS_PROXY=http://a:sesame@proxy.example",
            "//files/a /mnt cifs user=a,pass=sesame 0 0",
        ] {
            assert!(is_left_out(line), "{line}");
        }
        assert!(!is_left_out("    - --enable-bootstrap-token-auth-x --secure-port=6443"));
    }
}
