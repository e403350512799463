//! keepalived, haproxy and the VIP.

causes! {
    VIP_OFF_SUBNET "vip-off-subnet" {
        meaning: "The VIP is not a usable address on a subnet that all control planes share.",
        check: "Compare it with `ip -4 address` on each control plane.",
        fix(Safe): "Choose a free address on their subnet, or use `endpoint` with a load balancer of your own.",
    }
    VIP_IN_USE "vip-in-use" {
        meaning: "Another machine already has the address chosen for the VIP.",
        check: "`ip neighbour show VIP` on a node gives the hardware address that answers.",
        fix(Safe): "Set `vip.address` to a free address, or take it off the other machine.",
        signs: ["duplicate address | address conflict | already uses address & !ipv6"],
    }
    VIP_NOT_HELD "vip-not-held" {
        meaning: "No control plane holds the VIP.",
        check: "The API answers on a control plane's own address, and `ip -4 address` shows the VIP on none of them.",
        fix(Safe): "Run `kubewright apply`. keepalived is stopped on every control plane, or stands back; its journal says why.",
        signs: ["dial tcp & :6443 | :16443 | :8443 & no route to host | host is unreachable | host is down", "entering fault state | now in fault state"],
    }
    KEEPALIVED_IN_FAULT "keepalived-in-fault" {
        meaning: "keepalived runs on a control plane, but in its FAULT state, so that node would not take the VIP.",
        check: "`journalctl -b -u keepalived` shows a check that fails, or no `Entering BACKUP STATE` after all have succeeded.",
        fix(Safe): "Fix what the check tests. If every check passes, run `kubewright apply`.",
    }
    VRID_CLASH "vrid-clash" {
        meaning: "Another VRRP group on the same network uses this router id.",
        check: "The adverts that keepalived complains of come from an address that is not a control plane.",
        fix(Disruptive): "Set `vip.routerId` to an unused number.",
        signs: [
            "associated with vrid | bogus vrrp packet | invalid ip number count | unexpected ip number count",
            "vrid & conflict | duplicate | already in use",
            "vrid | virtual_router_id | virtual router id & not present in | mismatch | same | duplicate",
            "advertisement interval mismatch | advertissement interval mismatch",
        ],
    }
    VRRP_AUTH_MISMATCH "vrrp-auth-mismatch" {
        meaning: "keepalived receives adverts with another password.",
        check: "Compare the first 8 characters of `auth_pass` across the control planes. If they agree, another group shares the router id.",
        fix(Disruptive): "Give all control planes one password and restart keepalived.",
        signs: [
            "invalid passwd",
            "vrrp | vi_ | keepalived & invalid auth | wrong auth | authentication type | auth, expecting",
            "vrrp | vi_ | keepalived & invalid password | authentication failed | invalid ipsec",
            "receive an invalid passwd | received an invalid passwd",
        ],
    }
    VRRP_ADVERTS_BLOCKED "vrrp-adverts-blocked" {
        meaning: "The control planes do not hear each other's VRRP adverts, so several take the VIP.",
        check: "More than one shows the VIP in `ip -4 address`. A single node becoming master is a normal election.",
        fix(Disruptive): "Allow IP protocol 112 between the control planes.",
        signs: [
            "received lower prio advert | received advert with lower priority | with lower priority & forcing new election",
            "vrrp | keepalived | vip & split brain | split-brain",
            "ufw block | _reject: | _drop: & proto=112 | proto=vrrp | dst=224.0.0.18",
            "send advert error & operation not permitted",
        ],
    }
    KEEPALIVED_WRONG_INTERFACE "keepalived-wrong-interface" {
        meaning: "keepalived is set to use an interface that the node does not have.",
        check: "Compare `interface` in /etc/keepalived/keepalived.conf with `ip link`.",
        fix(Safe): "Correct `vip.interface`, or leave it out so that each node uses its own.",
        signs: [
            "interface & doesnt exist | does not exist & vrrp | keepalived | ip address | (line",
            "non-existent interface specified | cant find interface",
            "vrrp | keepalived & unknown interface",
            "vrrp is trying to assign & unknown",
        ],
    }
    KEEPALIVED_SCRIPT_INSECURE "keepalived-script-insecure" {
        meaning: "keepalived will not run its check script, because someone other than root could change it.",
        check: "`namei -l SCRIPT` shows the owner and mode of each level.",
        fix(Safe): "Give the script and the directories above it to root, writable by root alone.",
        signs: [
            "unsafe permissions found for script",
            "disabling & script & insecure",
            "unsafe permission & script",
            "security violation & insecure scripts",
        ],
    }
    KEEPALIVED_SCRIPT_NOT_FOUND "keepalived-script-not-found" {
        meaning: "keepalived cannot find its check script, or a command that the script runs.",
        check: "Run the script by hand: status 127 means a missing command.",
        fix(Safe): "Restore the script or install the command, and use full paths.",
        signs: [
            "keepalived | vrrp | script & exited with status 127 | returning 127 | status 126",
            "cannot find script | unable to access script",
            "script & due to not found | not found/accessible | cannot be accessed",
            "track script & not found",
            "error exec-ing command",
            "/etc/keepalived/ & command not found | : not found | no such file & !keepalived.conf",
            "script & is not executable & disabling",
        ],
    }
    KEEPALIVED_ORPHAN_PROCESS "keepalived-orphan-process" {
        meaning: "A keepalived that systemd does not manage is still running, so the service cannot start.",
        check: "The pid in /run/keepalived.pid is a live keepalived, and not the unit's main process.",
        fix(Disruptive): "Stop that process, which moves the VIP, and start the service.",
        signs: ["left-over process | remains running after unit stopped & keepalived"],
    }
    HAPROXY_PORT_TAKEN "haproxy-port-taken" {
        meaning: "Another program listens on the port that haproxy needs.",
        check: "`ss -ltnp` names the program.",
        fix(Disruptive): "Stop that program, or set `vip.port` to a free port before the cluster is built.",
        signs: ["cannot bind socket & address already in use | address in use"],
    }
    HAPROXY_BIND_NONLOCAL "haproxy-bind-nonlocal" {
        meaning: "haproxy binds an address, usually the VIP, that this node does not hold.",
        check: "The `bind` address is not in `ip -4 address`, and nothing else has the port.",
        fix(Safe): "Bind to `*:PORT`, or set net.ipv4.ip_nonlocal_bind to 1.",
        signs: ["cannot bind socket & !in use & !permission denied & ![0.0.0.0: & ![::"],
    }
    HAPROXY_SELINUX_PORT "haproxy-selinux-port" {
        meaning: "SELinux does not let haproxy use the port.",
        check: "`ausearch -m avc` shows a denial for haproxy.",
        fix(Trust): "Label the port with `semanage port`, or turn on `haproxy_connect_any`.",
        signs: [
            "haproxy & name_bind | name_connect",
            "cannot bind socket & permission denied",
            "general socket error & permission denied",
        ],
    }
    HAPROXY_CONFIG_NO_FINAL_NEWLINE "haproxy-config-no-final-newline" {
        meaning: "haproxy's configuration does not end in a newline, which haproxy takes for a truncated file.",
        check: "`haproxy -c -f /etc/haproxy/haproxy.cfg` says so.",
        fix(Safe): "Make sure that the file is whole, add the newline and restart haproxy.",
        signs: ["missing lf on last line"],
    }
    HAPROXY_CONFIG_INVALID "haproxy-config-invalid" {
        meaning: "haproxy rejects its configuration.",
        check: "`haproxy -c -f /etc/haproxy/haproxy.cfg` names the line.",
        fix(Disruptive): "Correct the file and restart haproxy.",
        signs: ["fatal errors found in configuration | error(s) found in configuration file", "[alert] & cannot raise fd limit"],
    }
    HAPROXY_BACKENDS_DOWN "haproxy-backends-down" {
        meaning: "haproxy runs but reaches no API server. Before the first init, that is normal.",
        check: "Try each `server` address in /etc/haproxy/haproxy.cfg from the same node.",
        fix(Disruptive): "Correct the addresses, or bring the API servers back.",
        signs: ["backend | proxy & has no server available", "is down, reason: layer & 0 active"],
    }
}
