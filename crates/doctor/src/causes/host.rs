//! The machine itself.

causes! {
    UNSUPPORTED_OS "unsupported-os" {
        meaning: "The node runs a system that kubewright cannot build on.",
        check: "Read /etc/os-release, and see whether systemd is process 1.",
        fix(Destructive): "Use Debian 12 or 13, or Ubuntu 22.04 or 24.04, booted with systemd.",
        signs: ["system has not been booted with systemd"],
    }
    ARCHITECTURE_MISMATCH "architecture-mismatch" {
        meaning: "The packages or images were built for another kind of processor.",
        check: "Compare `dpkg --print-architecture` with `kubewright bundle list`.",
        fix(Safe): "Add a bundle for the node's architecture to `bundle`.",
        signs: ["exec format error | no match for platform in manifest", "package architecture & does not match system"],
    }
    NODE_TOO_SMALL "node-too-small" {
        meaning: "A control plane needs 2 CPUs and 1700 MB of memory.",
        check: "Run `nproc` and `free -m`.",
        fix(Disruptive): "Give the machine more CPUs or memory.",
        signs: [
            "number of available cpus & less than",
            "system ram & less than",
            "[error numcpu] | [error mem]",
            "insufficient_cores | insufficient_req_memory | requires at least 2 cpus",
            "cpu count | memory allocation & less than the & minimum",
            "memory is too small | minimal_master_memory_mb | docker has less than 2 cpus",
        ],
    }
    DISK_PRESSURE "disk-pressure" {
        meaning: "The disk is nearly full. Above 85% the kubelet deletes images and evicts pods.",
        check: "Run `df -h /var/lib` and `df -i /var/lib`.",
        fix(Disruptive): "Free or add space, then run `kubewright apply` to bring back any image that was deleted.",
        signs: [
            "imagegcfailed | freediskspacefailed | failed to garbage collect required amount of images | kubelethasdiskpressure | nodehasdiskpressure",
            "no space left on device & !inotify & !watch",
            "node had condition: [diskpressure] | node has disk pressure | low on resource: ephemeral-storage | attempting to reclaim ephemeral-storage",
            "node.kubernetes.io/disk-pressure & taint",
            "disk usage on image filesystem & high threshold",
            "eviction manager & ephemeral-storage",
            "dont have enough free space in",
            "evictionthresholdmet | reclaim | low on resource & nodefs | imagefs | diskpressure",
            "kubelet has disk pressure | 设备上没有空间",
        ],
    }
    CLOCK_SKEW "clock-skew" {
        meaning: "A clock is wrong, so certificates and repositories from other machines look invalid.",
        check: "Compare `date -u` on every node.",
        fix(Disruptive): "Set the clock, and name a server that the nodes can reach in `ntp`.",
        signs: [
            "x509 | certificate & current time & is before",
            "release file & is not valid yet",
            "clock difference against peer | prober found high clock drift | certificate is not yet valid | token used before issued",
            "certificate | token & is not valid yet",
            "还没有生效 | 尚未生效 & release",
        ],
    }
    NO_TIME_SOURCE "no-time-source" {
        meaning: "No node keeps time from a server, so the control planes will serve time to the rest.",
        check: "`timedatectl` says whether the clock is synchronised.",
        fix(Safe): "If the site has a time server, name it in `ntp`.",
    }
    MIXED_TIME_SOURCES "mixed-time-sources" {
        meaning: "Only some nodes keep time from a server, so their clocks can drift apart.",
        check: "`timedatectl` says whether the clock is synchronised.",
        fix(Safe): "Name one server for all of them in `ntp`.",
    }
    DUPLICATE_MACHINE_IDENTITY "duplicate-machine-identity" {
        meaning: "Two nodes were cloned from one machine and still share its identity.",
        check: "Compare /etc/machine-id, /sys/class/dmi/id/product_uuid and `ip link` across the nodes.",
        fix(Disruptive): "Give each clone its own machine-id, and its own UUID and MAC address in the hypervisor.",
        signs: [
            "peer names collision | peer name collision",
            "duplicate | same | identical & product_uuid | machine-id | machineid | machine id | system uuid",
            "migrate guest to the same host | with own address as source address | duplicate mac address",
            "machine id | machine-id | product_uuid & not unique",
        ],
    }
    SWAP_ENABLED "swap-enabled" {
        meaning: "Swap is on, and the kubelet will not start with it.",
        check: "/proc/swaps lists what is in use; /etc/fstab and `systemctl list-units -t swap` show what comes back at boot.",
        fix(Disruptive): "Run `swapoff -a`, and disable the fstab entry or swap unit.",
        signs: [
            "swap on is not supported | swap is enabled | please disable swap | [error swap] | [warning swap] | swap is supported for cgroup v2 only",
            "swap is on & /proc/swaps | kubelet",
        ],
    }
    FSTAB_MOUNT_COMMENTED "fstab-mount-commented" {
        meaning: "A filesystem that is in use is commented out in /etc/fstab, as a careless edit to turn off swap can do. It will be missing or read-only after a reboot.",
        check: "Compare /etc/fstab with `findmnt --real`.",
        fix(Safe): "Take the comment sign off that line, then run `findmnt --verify`.",
        signs: ["cant find & in /etc/fstab"],
    }
    KERNEL_MODULE_MISSING "kernel-module-missing" {
        meaning: "The kernel lacks a module that Kubernetes needs.",
        check: "`modprobe -n -v NAME` finds it, or does not.",
        fix(Disruptive): "Install the modules for the running kernel, or boot a kernel that has them. In a container, load them on its host.",
        signs: ["modprobe: fatal: module & not found & !aufs & !configs & !nf_conntrack_ipv4"],
    }
    PROXY_MODE_UNSUPPORTED "proxy-mode-unsupported" {
        meaning: "The kernel cannot run kube-proxy in the chosen mode.",
        check: "ipvs needs the ip_vs modules; nftables needs nf_tables and kernel 5.13.",
        fix(Safe): "Set `network.proxyMode: iptables`, or install the modules.",
        signs: ["cant use the ipvs proxier | ipvs proxier will not be used"],
    }
    BR_NETFILTER_NOT_LOADED "br-netfilter-not-loaded" {
        meaning: "The br_netfilter module is not loaded, so traffic from pods bypasses the rules for Services.",
        check: "/proc/sys/net/bridge does not exist.",
        fix(Safe): "Run `modprobe br_netfilter`, list it in /etc/modules-load.d, and then run `sysctl --system`.",
        signs: [
            "bridge-nf-call & does not exist | no such file | unknown key | cannot stat",
            "failed to check br_netfilter | missing br-netfilter | module br_netfilter not found",
            "/proc/sys/net/bridge & no such file | does not exist | 没有那个文件",
        ],
    }
    BRIDGE_NF_CALL_OFF "bridge-nf-call-off" {
        meaning: "net.bridge.bridge-nf-call-iptables is 0, so traffic from pods bypasses the rules for Services.",
        check: "Search /etc/sysctl.conf and /etc/sysctl.d for a line that turns it off.",
        fix(Safe): "Set it to 1 in /etc/sysctl.d and run `sysctl --system`.",
        signs: ["bridge-nf-call & not set to 1 | is disabled | tables = 0 | tables=0"],
    }
    IP_FORWARD_OFF "ip-forward-off" {
        meaning: "net.ipv4.ip_forward is 0, so the node routes nothing for its pods.",
        check: "Search /etc/sysctl.conf and /etc/sysctl.d for a line that turns it off.",
        fix(Safe): "Set it to 1 in /etc/sysctl.d and run `sysctl --system`.",
        signs: ["ip_forward & not set to 1 | forward = 0 | forward=0", "ipv4 forwarding is disabled", "/forwarding contents are not set to 1"],
    }
    CGROUP_V1_UNSUPPORTED "cgroup-v1-unsupported" {
        meaning: "The node uses cgroup v1, which Kubernetes refuses from 1.35.",
        check: "`stat -fc %T /sys/fs/cgroup` prints cgroup2fs on cgroup v2.",
        fix(Disruptive): "Boot with `systemd.unified_cgroup_hierarchy=1`, or choose Kubernetes 1.34 or older.",
        signs: ["cgroups v1 | cgroup v1 | cgroupv1 & deprecated | not run on a host | unsupported | failcgroupv1 | not supported"],
    }
}
