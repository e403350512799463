//! Messages that look alarming and are not.

/// A pattern, and when it is nothing to worry about.
pub const HARMLESS: &[(&str, &str)] = &[
    (
        "/var/lib/kubelet/config.yaml & no such file",
        "The kubelet restarts until init or join writes its configuration. It matters only on a node that has joined.",
    ),
    (
        "failed to load plugin | skip loading plugin | skip plugin | could not use snapshotter & devmapper | aufs | btrfs | zfs | blockfile | erofs | tracing | otlp & !.cri",
        "containerd lists the plugins that it will not use. It matters only for overlayfs and cri.",
    ),
    (
        "cni plugin not initialized | no network config found in | cni config uninitialized | no networks found in | no cni configuration file in",
        "There is no pod network yet. It matters only if it goes on after one is installed.",
    ),
    (
        "download is performed unsandboxed | cant drop privileges for downloading",
        "apt read a local file as root, and carried on.",
    ),
    (
        "keepalived_script for script execution does not exist | script_security not enabled",
        "keepalived suggests running its scripts more strictly, and runs them all the same.",
    ),
    (
        "sandbox image & inconsistent with that used by kubeadm",
        "containerd names another pause image than kubeadm, or from 2.0 none. It matters only if the node cannot get that image.",
    ),
    (
        "[warning hostname] & could not be reached | lookup",
        "The node's name is not in DNS or /etc/hosts. kubeadm goes on, since nodes are reached by address.",
    ),
    (
        "[warning service-kubelet] | [warning service-docker]",
        "The service is not enabled. It matters only at the next boot.",
    ),
    (
        "remote version is much newer",
        "kubeadm found a newer release online, and kept to its own minor version.",
    ),
    (
        "invalid capacity 0 on image filesystem | unable to find data in memory cache | stats initialization may not have completed | status check may not have completed yet | pleg has yet to be successful & !failed to start",
        "The kubelet has only just started. It matters only if it goes on for minutes.",
    ),
    (
        "nameserver limits exceeded | nameserver limits were exceeded",
        "Pods get only the node's first three nameservers.",
    ),
    (
        "containerstatus from runtime service failed | deletecontainer returned error & not found | notfound",
        "The kubelet asked after a container that had just been removed.",
    ),
    (
        "the object has been modified; please apply your changes",
        "Two writers changed one object at once, and the loser tries again.",
    ),
    (
        "required revision has been compacted | too old resource version",
        "A watch fell behind, and its client starts it again.",
    ),
    (
        "nodeportaddresses is unset",
        "kube-proxy says this at each start, and serves NodePorts on every address of the node.",
    ),
    (
        "using default endpoints & deprecated",
        "crictl tries each usual socket, because /etc/crictl.yaml names none.",
    ),
    (
        "debconf: unable to initialize frontend | dpkg-preconfigure: unable to re-open stdin | apt does not have a stable cli | stored in legacy trusted.gpg | apt-key is deprecated",
        "apt remarks on how it was run or set up, and carries on.",
    ),
    (
        "neither --kubeconfig nor --master was specified",
        "The program uses its pod's service account, as it is meant to.",
    ),
    (
        "sudo: unable to resolve host",
        "The machine's name is not in /etc/hosts. sudo runs the command anyway.",
    ),
];
