//! The lab as a whole: bringing it up, changing it, taking it down.

use std::{ffi::OsStr, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};

use crate::{
    ClusterFile, Login, Node, Options, Os, Source,
    cluster_file::{DOCKER_KEY, KUBERNETES_KEY},
    files, host, network,
    parts::{self, ACCOUNTS},
    paths,
    process::in_parallel,
    runc, storage, vm,
};

/// The lab that is up on this machine. All of it needs root.
#[derive(Debug)]
pub struct Lab {
    pub options: Options,
}

pub(crate) fn options_file() -> PathBuf {
    paths::state().join("options.json")
}

fn existing_nodes() -> Vec<Node> {
    files::list(&paths::nodes()).iter().filter_map(|(name, _)| name.parse().ok()).collect()
}

impl Lab {
    /// Boots bare nodes and writes their cluster file.
    pub fn up(options: Options) -> Result<Self> {
        ensure!(
            !existing_nodes().into_iter().any(Node::is_running),
            "a lab is up already: `cargo lab down` ends it"
        );
        parts::prepare(&options)?;
        Self::down()?;
        let lab = Self { options };
        match lab.create() {
            Ok(()) => Ok(lab),
            Err(error) => Self::down().with_context(|| format!("after: {error:#}")).and(Err(error)),
        }
    }

    fn create(&self) -> Result<()> {
        let options = &self.options;
        storage::create()?;
        files::write(&options_file(), serde_json::to_string(options)?)?;
        network::create_jump()?;
        self.furnish_jump()?;
        self.start_servers()?;
        if options.vm {
            vm::start_time_server()?;
        }
        let nodes: Vec<_> = (1..=options.masters)
            .map(Node::Master)
            .chain((1..=options.workers).map(Node::Worker))
            .collect();
        in_parallel(&nodes, |node| self.add(*node))?;
        self.save(&self.cluster_file())
    }

    fn furnish_jump(&self) -> Result<()> {
        let home = paths::home();
        files::create_dir(&home)?;
        files::create_dir(&paths::work())?;
        // OpenSSH takes the home folder from here, not from HOME.
        let accounts = String::from_utf8_lossy(&files::read("/etc/passwd".as_ref())?).into_owned();
        let others: Vec<_> = accounts.lines().filter(|line| !line.starts_with("root:")).collect();
        let accounts =
            format!("root:x:0:0:root:{}:/bin/sh\n{}\n", home.display(), others.join("\n"));
        files::write(&paths::state().join("passwd"), accounts)?;
        if self.options.login == Login::Key {
            run!("install -d -m 700 {home}/.ssh")?;
            run!("ssh-keygen -q -t ed25519 -N '' -C lab -f {home}/.ssh/id_ed25519")?;
        }
        let version = &self.options.kubernetes;
        if self.options.source != Source::Online {
            return self.use_bundle(version);
        }
        for (name, maker) in [(KUBERNETES_KEY, "kubernetes"), (DOCKER_KEY, "docker")] {
            files::write(&paths::work().join(name), files::read(&parts::public_key(maker)?)?)?;
        }
        Ok(())
    }

    /// The lab that an earlier `up` left.
    pub fn open() -> Result<Self> {
        let is_up = options_file().exists() && network::namespace_file(network::JUMP).exists();
        ensure!(is_up, "no lab is up: `cargo lab up` starts one");
        Ok(Self { options: serde_json::from_slice(&files::read(&options_file())?)? })
    }

    /// Removes whatever a lab left, in whatever state. Only the cache stays.
    pub fn down() -> Result<()> {
        runc::remove_all()?;
        network::remove_all()?;
        storage::remove()
    }

    /// The control planes and workers, running or not.
    pub fn nodes(&self) -> Vec<Node> {
        existing_nodes().into_iter().filter(|node| *node != Node::Bastion).collect()
    }

    pub fn masters(&self) -> Vec<Node> {
        existing_nodes().into_iter().filter(|node| node.is_master()).collect()
    }

    /// Boots one more bare node. The cluster file stays as it is.
    pub fn add(&self, node: Node) -> Result<()> {
        ensure!(!node.folder().exists(), "the lab has a {node} already");
        let template =
            if self.options.vm { vm::root() } else { parts::node_root(self.options.os_of(node)) }?;
        node.install(&template, &self.options)?;
        node.boot(&self.options)
    }

    /// Pulls the plug: the node says no goodbye, and keeps only its disk.
    pub fn kill(&self, node: Node) -> Result<()> {
        self.require(node)?;
        node.pull_plug()
    }

    /// Pulls the plug, and throws the node's disk away.
    pub fn discard(&self, node: Node) -> Result<()> {
        self.kill(node)?;
        files::remove(&node.folder())
    }

    /// Boots a killed node.
    pub fn start(&self, node: Node) -> Result<()> {
        self.require(node)?;
        ensure!(!node.is_running(), "{node} is running");
        // A node that shut itself down has left its namespace and cgroups.
        node.pull_plug()?;
        node.boot(&self.options)
    }

    pub fn require(&self, node: Node) -> Result<()> {
        ensure!(node.folder().exists(), "the lab has no {node}: `cargo lab add {node}` makes it");
        Ok(())
    }

    /// Takes the node's link down, drops its addresses, and configures it as at boot.
    pub fn restart_network(&self, node: Node) -> Result<()> {
        network::unconfigure(node)?;
        match self.options.os_of(node) {
            Os::Debian12 | Os::Debian13 => network::configure(node, self.options.gateway),
            Os::Server => node.sh("ip link set eth0 up; netplan apply").map(drop),
            Os::El9 => node.sh("ip link set eth0 up; nmcli connection up eth0").map(drop),
        }
    }

    /// From now on only other nodes reach this one.
    pub fn block_from_jump(&self, node: Node) -> Result<()> {
        network::block_from_jump(node)
    }

    /// The file for the nodes that the lab has now.
    pub fn cluster_file(&self) -> ClusterFile {
        ClusterFile::new(&self.options, self.nodes())
    }

    /// Writes `cluster.yaml` in the jump host's working folder.
    pub fn save(&self, file: &ClusterFile) -> Result<()> {
        files::write(&paths::work().join("cluster.yaml"), file.to_string())
    }

    /// `program` on the jump host: its network, home and working folder, and the accounts' passwords in variables.
    pub fn jump(&self, program: impl AsRef<OsStr>) -> Command {
        // `ip netns exec` makes a mount namespace too, so the machine's own file is not covered.
        let script = r#"mount --bind "$0" /etc/passwd && exec "$@""#;
        let mut command = Command::new("ip");
        command
            .args(["netns", "exec", network::JUMP, "sh", "-c", script])
            .arg(paths::state().join("passwd"))
            .arg(program);
        command
            .current_dir(paths::work())
            .env("HOME", paths::home())
            .env("PATH", host::search_path());
        command.env("USER", "root").env("LOGNAME", "root").env_remove("SSH_AUTH_SOCK");
        // No proxy can be reached from here.
        for name in ["http_proxy", "https_proxy", "all_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command.envs(ACCOUNTS.map(|account| (account.variable, account.password)));
        command
    }
}
