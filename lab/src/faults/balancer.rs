//! haproxy, keepalived and the paths to the API.

use super::{Cure::*, Fault, Place::*};

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "service-stopped.haproxy",
        place: Standby,
        cure: Remedy,
        plant: "systemctl stop haproxy",
        works: r#"api /etc/kubernetes/admin.conf --server "https://$ADDRESS:16443" get --raw /readyz"#,
        undo: "",
    },
    Fault {
        name: "service-stopped.keepalived",
        place: Standby,
        cure: Remedy,
        plant: "systemctl stop keepalived",
        works: "runs keepalived",
        undo: "",
    },
    Fault {
        name: "haproxy-port-taken",
        place: Standby,
        cure: Hand,
        plant: "systemctl stop haproxy; listen 16443; restart haproxy",
        works: r#"api /etc/kubernetes/admin.conf --server "https://$ADDRESS:16443" get --raw /readyz"#,
        undo: "dismiss; restart haproxy",
    },
    Fault {
        name: "haproxy-config-no-final-newline",
        place: Standby,
        cure: Remedy,
        plant: "truncate --size -1 $HAPROXY; restart haproxy",
        works: r#"api /etc/kubernetes/admin.conf --server "https://$ADDRESS:16443" get --raw /readyz"#,
        undo: "",
    },
    Fault {
        name: "haproxy-config-invalid",
        place: Standby,
        cure: Remedy,
        plant: "echo '    no-such-keyword' >>$HAPROXY; restart haproxy",
        works: r#"api /etc/kubernetes/admin.conf --server "https://$ADDRESS:16443" get --raw /readyz"#,
        undo: "",
    },
    Fault {
        name: "haproxy-bind-nonlocal",
        place: Standby,
        cure: Remedy,
        plant: r#"echo 0 >/proc/sys/net/ipv4/ip_nonlocal_bind; sed -i "s/bind :/bind $VIP:/" $HAPROXY; restart haproxy"#,
        works: r#"api /etc/kubernetes/admin.conf --server "https://$ADDRESS:16443" get --raw /readyz"#,
        undo: "echo 1 >/proc/sys/net/ipv4/ip_nonlocal_bind",
    },
    Fault {
        name: "haproxy-backends-down",
        place: Standby,
        cure: Remedy,
        plant: "sed -i 's/:6443$/:6444/' $HAPROXY; restart haproxy",
        works: r#"api /etc/kubernetes/admin.conf --server "https://$ADDRESS:16443" get --raw /readyz"#,
        undo: "",
    },
    Fault {
        name: "keepalived-wrong-interface",
        place: Standby,
        cure: Remedy,
        plant: "sed -i 's/interface eth0/interface ens33/' $KEEPALIVED; restart keepalived",
        works: "runs keepalived",
        undo: "",
    },
    Fault {
        name: "keepalived-script-not-found",
        place: Standby,
        cure: Remedy,
        plant: "rm /etc/keepalived/check-haproxy; restart keepalived",
        works: "test -x /etc/keepalived/check-haproxy; runs keepalived",
        undo: "",
    },
    Fault {
        name: "keepalived-script-insecure",
        place: Standby,
        cure: Remedy,
        plant: "chmod 777 /etc/keepalived/check-haproxy; restart keepalived",
        works: r#"test -z "$(find /etc/keepalived -type f -perm -o+w)"; runs keepalived"#,
        undo: "",
    },
    // A check that recovers while another is on its first run is not counted.
    Fault {
        name: "keepalived-in-fault",
        place: Standby,
        cure: Remedy,
        plant: r#"cp -a $KEEPALIVED /root/sound.conf
            sed -i -e '1a vrrp_script slow {\nscript "/bin/sleep 4"\ninterval 10\n}' -e '/track_script/a slow' $KEEPALIVED
            systemctl stop haproxy; restart keepalived; sleep 0.7; restart haproxy; sleep 6
            cp -a /root/sound.conf $KEEPALIVED"#,
        works: "journalctl -u keepalived -o cat | grep -E 'Entering|Starting VRRP' | tail -n 1 | grep -E 'BACKUP|MASTER'",
        undo: "",
    },
    Fault {
        name: "vrrp-auth-mismatch",
        place: Standby,
        cure: Remedy,
        plant: "sed -i 's/auth_pass .*/auth_pass altered/' $KEEPALIVED; restart keepalived",
        works: "! journalctl -u keepalived --since -3s | grep -q 'invalid passwd'",
        undo: "",
    },
    Fault {
        name: "vrrp-adverts-blocked",
        place: Standby,
        cure: Hand,
        plant: "iptables -I INPUT -p 112 -j DROP",
        works: "! iptables -C INPUT -p 112 -j DROP || ! holds_vip",
        undo: "iptables -D INPUT -p 112 -j DROP",
    },
    // The pid passes to an innocent program, which must outlive the cure.
    Fault {
        name: "stale-pid-file",
        place: Standby,
        cure: Remedy,
        plant: "systemctl stop keepalived; linger sleep 600
            systemctl show -P MainPID lab-fault >/run/keepalived.pid",
        works: "runs keepalived; runs lab-fault",
        undo: "dismiss",
    },
    // Removing the pid file would change nothing.
    Fault {
        name: "keepalived-wrong-interface.with-pid-file",
        place: Standby,
        cure: Remedy,
        plant: "sed -i 's/interface eth0/interface ens33/' $KEEPALIVED; restart keepalived
            while runs keepalived; do sleep 0.2; done; echo 4000000 >/run/keepalived.pid",
        works: "runs keepalived",
        undo: "",
    },
    Fault {
        name: "keepalived-orphan-process",
        place: Standby,
        cure: Remedy,
        plant: "systemctl stop keepalived; linger -p Type=forking keepalived; sleep 1",
        works: "runs keepalived; ! runs lab-fault",
        undo: "",
    },
    Fault {
        name: "api-port-firewalled",
        place: Standby,
        cure: Hand,
        plant: "iptables -I INPUT -s 192.0.2.16/28 -p tcp --dport 6443 -j REJECT",
        works: "! iptables -S INPUT | grep -q 'dport 6443'",
        undo: "iptables -D INPUT -s 192.0.2.16/28 -p tcp --dport 6443 -j REJECT",
    },
    Fault {
        name: "vip-not-held",
        place: ControlPlanes,
        cure: Hand,
        plant: "sed -i '/virtual_ipaddress/,/}/ s|192.0.2.58/|192.0.2.59/|' /etc/keepalived/keepalived.conf
            restart keepalived; sleep 8",
        works: "api /etc/kubernetes/admin.conf get --raw /readyz",
        undo: "sed -i 's|192.0.2.59/|192.0.2.58/|' /etc/keepalived/keepalived.conf; restart keepalived",
    },
    Fault {
        name: "keepalived-in-fault.everywhere",
        place: ControlPlanes,
        cure: Hand,
        plant: "iptables -I INPUT -d 127.0.0.0/8 -p tcp --dport 16443 -j REJECT; sleep 4",
        works: "api /etc/kubernetes/admin.conf get --raw /readyz",
        undo: "iptables -D INPUT -d 127.0.0.0/8 -p tcp --dport 16443 -j REJECT",
    },
];
