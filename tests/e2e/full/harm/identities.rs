//! What a machine is known by elsewhere outlasts a build: its DHCP lease, and its Salt master's key.

use anyhow::{Result, ensure};
use kubewright_lab::{
    Node::{Master, Worker},
    Options,
    harness::Scenario,
    salt, wait_until,
};

use crate::{APPLY, kubectl::PATIENCE, scenario};

/// A DHCP server and its client, at the two ends of a link inside the node.
const DHCP: &str = r"ip link add server type veth peer name client
    printf '[Match]\nName=server\n[Network]\nAddress=198.51.100.1/24\nDHCPServer=yes\n[DHCPServer]\nEmitRouter=no\n' \
        >/etc/systemd/network/server.network
    printf '[Match]\nName=client\n[Network]\nDHCP=ipv4\n' >/etc/systemd/network/client.network
    systemctl unmask systemd-networkd systemd-networkd.socket";

#[test]
#[ignore = "needs the lab"]
fn a_dhcp_client_id_and_a_salt_key_stay() -> Result<()> {
    scenario(Options { masters: 1, ..Options::default() }, |lab| {
        a_clone_keeps_its_lease(lab)?;
        a_renamed_master_keeps_its_key(lab)
    })
}

fn a_clone_keeps_its_lease(lab: &Scenario) -> Result<()> {
    lab.stage("a clone's machine-id is renewed, and it asks for its lease as before");
    let client_id = || {
        Worker(1).sh("systemctl stop systemd-networkd.socket systemd-networkd; rm -rf /run/systemd/netif/leases/*
            systemctl start systemd-networkd")?;
        wait_until("it has a lease", PATIENCE, || {
            Worker(1).sh("grep -h ^CLIENTID /run/systemd/netif/leases/*")
        })
    };
    let id = Master(1).sh("cat /etc/machine-id")?;
    Worker(1).sh(&format!("echo {id} >/etc/machine-id\n{DHCP}"))?;
    let before = client_id()?;
    lab.try_kubewright(&[
        "doctor",
        "--accept-new-host-keys",
        "--fix=duplicate-machine-identity@worker1",
    ])?;
    ensure!(Worker(1).sh("cat /etc/machine-id")? != id && client_id()? == before);
    Worker(1).sh("rm /etc/systemd/networkd.conf.d/kubewright-duid.conf")?;
    ensure!(client_id()? != before, "the client id does not depend on the machine-id");
    Worker(1)
        .sh("systemctl stop systemd-networkd.socket systemd-networkd; ip link delete server")
        .map(drop)
}

fn a_renamed_master_keeps_its_key(lab: &Scenario) -> Result<()> {
    lab.stage("a Salt 3008 master is renamed by the build, and keeps its key");
    salt::unpack_newer_master(Master(1))?;
    let key = || {
        Master(1).sh("systemctl restart salt-master")?;
        wait_until("it has a key", PATIENCE, || {
            Master(1).sh("sha256sum </etc/salt/pki/master/master.pub")
        })
    };
    let before = key()?;
    lab.kubewright(APPLY)?;
    ensure!(Master(1).sh("hostname")? == "master1" && key()? == before);
    Master(1).sh("rm /etc/salt/master.d/kubewright-id.conf")?;
    ensure!(key()? != before, "the key does not depend on the name");
    Ok(())
}
