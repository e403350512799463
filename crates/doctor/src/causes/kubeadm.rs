//! kubeadm's own checks, the kubelet and the control plane's pods.

causes! {
    ORPHANED_CONTROL_PLANE_PROCESS "orphaned-control-plane-process" {
        meaning: "A Kubernetes process from an earlier cluster still holds its port, though its files are gone.",
        check: "`ss -ltnp` names it, and /etc/kubernetes/manifests is empty.",
        fix(Disruptive): "Stop that process or its container.",
        signs: ["port 10250 is in use | port 10251 is in use | port 10252 is in use | port 10257 is in use | port 10259 is in use | port 6443 is in use"],
    }
    PORT_IN_USE "port-in-use" {
        meaning: "Another program listens on a port that Kubernetes needs.",
        check: "`ss -ltnp` names the program.",
        fix(Disruptive): "Stop and disable that program, or move it to another port.",
        signs: ["port 2379 is in use | port 2380 is in use & !diravailable"],
    }
    CONNTRACK_MISSING "conntrack-missing" {
        meaning: "The conntrack program, which kubeadm requires up to 1.31, is not installed.",
        check: "Run `command -v conntrack` as root.",
        fix(Safe): "Install the conntrack package, adding it to the bundle if need be.",
        signs: [
            "fileexisting-conntrack",
            "conntrack not found | requires conntrack | conntrack: executable file not found | conntrack: command not found | conntrack is required",
            "conntrack & not installed | no such file | not found in & !nf_conntrack",
        ],
    }
    KUBELET_VERSION_SKEW "kubelet-version-skew" {
        meaning: "The node's Kubernetes packages are not at the cluster's version.",
        check: "Compare `kubelet --version` and `kubeadm version` with the control plane.",
        fix(Disruptive): "Install the cluster's version of kubelet, kubeadm and kubectl, and hold them.",
        signs: [
            "kubelet version is higher than | [error kubeletversion] | not a supported version skew",
            "kubelet version & is lower than kubeadm can support | too old",
            "version of kubeadm only supports deploying clusters",
            "configmaps kubelet-config-1. & forbidden | not found",
            "kubelets in this cluster that are too old",
        ],
    }
    INVALID_NODE_NAME "invalid-node-name" {
        meaning: "The node's name is not a lower-case DNS name.",
        check: "Look for capitals and underscores in the hostname.",
        fix(Disruptive): "Use only lower-case letters, digits, hyphens and dots.",
        signs: [
            "dns-1123 | rfc 1123 | rfc-1123 & subdomain | label",
            "hostname & must match the regex | is not a valid | is invalid",
            "node & is invalid: metadata.name",
        ],
    }
    KUBEADM_CONFIG_API_TOO_OLD "kubeadm-config-api-too-old" {
        meaning: "The kubeadm configuration is in a format that this kubeadm does not read.",
        check: "v1beta4 needs kubeadm 1.31, and 1.37 no longer reads v1beta3.",
        fix(Safe): "Run `kubeadm config migrate`, or write the file in the format of the installed kubeadm.",
        signs: [
            "old api spec | deprecated api spec | experimental api spec",
            "no kind & is registered for version & kubeadm.k8s.io",
            "kubeadm config migrate & old-config",
            "unknown configuration & kubeadm.k8s.io",
        ],
    }
    KUBERNETES_VERSION_UNPINNED_OFFLINE "kubernetes-version-unpinned-offline" {
        meaning: "kubeadm was given no exact version and tried to look one up online.",
        check: "The command has neither `--config` nor `--kubernetes-version`.",
        fix(Safe): "Give every kubeadm command an exact version.",
        signs: ["/release/stable | /release/latest & unable to | timeout | timed out | dial tcp", "could not fetch a kubernetes version from the internet"],
    }
    RESOLV_CONF_MISSING "resolv-conf-missing" {
        meaning: "The resolver file that the kubelet hands to pods does not exist on this node.",
        check: "Read `resolvConf` in /var/lib/kubelet/config.yaml.",
        fix(Safe): "Point `resolvConf` at a file that exists, or start systemd-resolved.",
        signs: [
            "resolv.conf: no such file",
            "resolv.conf & could not open | could not find | does not exist",
        ],
    }
    KUBELET_CONFIG_MISSING "kubelet-config-missing" {
        meaning: "A node that has joined has lost /var/lib/kubelet/config.yaml.",
        check: "Before init or join the file is meant to be absent.",
        fix(Disruptive): "Copy it from another node and restart the kubelet.",
    }
    COMPONENT_FLAG_INVALID "component-flag-invalid" {
        meaning: "The kubelet or a part of the control plane exits at once, because of a flag that it does not accept.",
        check: "Its log names the flag. Flags are dropped between versions.",
        fix(Disruptive): "Correct `kubernetes.patches`, and on the node the file in /etc/kubernetes/manifests or /var/lib/kubelet/kubeadm-flags.env.",
        signs: [
            "error: unknown flag: -- | failed to parse kubelet flag | flag provided but not defined",
            "invalid argument & for -- & flag:",
        ],
    }
    CONTROL_PLANE_POD_DOWN "control-plane-pod-down" {
        meaning: "A part of the control plane is not running on this node.",
        check: "Its log is under /var/log/pods; if there is none, the kubelet's journal says why it was not started.",
        fix(Disruptive): "Fix what the log names. The kubelet then starts it again.",
    }
    SYSTEM_POD_FAILING "system-pod-failing" {
        meaning: "A pod in kube-system, such as CoreDNS or kube-proxy, is not ready.",
        check: "Run `kubectl -n kube-system describe pod NAME`, and read its log.",
        fix(Safe): "Fix what its log or its events name.",
    }
    API_NOT_ANSWERING "api-not-answering" {
        meaning: "No API server answers.",
        check: "Run `kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /readyz` on a control plane.",
        fix(Safe): "Fix the other findings first.",
    }
    NODE_NOT_JOINED "node-not-joined" {
        meaning: "The file lists a machine that is not in the cluster: it is new, or has been reset.",
        check: "Run `kubectl get nodes`.",
        fix(Safe): "Run `kubewright apply`.",
    }
    NODE_NOT_READY "node-not-ready" {
        meaning: "Kubernetes does not count the node as ready.",
        check: "Run `kubectl describe node NAME`, and read the kubelet's journal.",
        fix(Safe): "Fix the other findings on this node first.",
    }
}
