//! containerd, images and registries.

causes! {
    CONTAINERD_NOT_RUNNING "containerd-not-running" {
        meaning: "containerd is not running.",
        check: "`systemctl status containerd` says whether it is masked, stopped or crashing.",
        fix(Safe): "Unmask, enable and start it. If it stops again, its journal has the reason.",
        signs: [
            "containerd.sock & no such file | connection refused | does not exist | deadline exceeded & !unimplemented",
            "containerd.service & is masked | failed with result | failed because | is not active",
            "failed to start & containerd container runtime",
        ],
    }
    CONTAINERD_ORPHAN_PROCESS "containerd-orphan-process" {
        meaning: "A containerd that systemd does not manage is running, and keeps the service from its database.",
        check: "`systemctl status PID` names another unit for it than containerd.service.",
        fix(Disruptive): "Stop that process and start the service. Running containers stay up.",
        signs: ["waiting for response from boltdb open"],
    }
    CONTAINERD_CRI_DISABLED "containerd-cri-disabled" {
        meaning: "containerd runs with its CRI plugin turned off, as Docker's package ships it.",
        check: "`ctr plugins ls` has no row for cri, and `disabled_plugins` in /etc/containerd/config.toml names it.",
        fix(Disruptive): "Take cri out of `disabled_plugins` and restart containerd.",
        signs: ["unknown service runtime.v1 | runtime api is not implemented | image api is not implemented", "disabled_plugins = [cri]"],
    }
    CONTAINERD_CRI_CONFIG_INVALID "containerd-cri-config-invalid" {
        meaning: "containerd rejects something in its configuration.",
        check: "`ctr plugins ls` shows cri in error, or containerd exits; its journal names the setting.",
        fix(Disruptive): "Correct /etc/containerd/config.toml and restart containerd.",
        signs: [
            "failed to load plugin & .cri",
            "invalid plugin config | invalid cri image config | invalid disabled plugin uri | invalid plugin key uri",
            "failed to load toml | failed to unmarshal toml",
            "systemd_cgroup only works | mirrors cannot be set when",
        ],
    }
    CONTAINERD_TOO_OLD "containerd-too-old" {
        meaning: "containerd is older than 1.6 and lacks the CRI version that the kubelet speaks.",
        check: "Run `containerd --version`; `ctr plugins ls` shows cri as ok.",
        fix(Disruptive): "Install a newer containerd.",
        signs: ["containerd & does not support cri v1 | version is too old"],
    }
    CONTAINERD_OLDER_THAN_RECOMMENDED "containerd-older-than-recommended" {
        meaning: "containerd works, but is older than its makers recommend for this Kubernetes.",
        check: "Run `containerd --version`.",
        fix(Disruptive): "Put a newer containerd in the bundle or in the node's sources.",
    }
    MULTIPLE_CRI_SOCKETS "multiple-cri-sockets" {
        meaning: "The node has more than one container runtime, and kubeadm was not told which to use.",
        check: "Look for the sockets of containerd, CRI-O and cri-dockerd under /run.",
        fix(Safe): "Give every kubeadm command `criSocket` or `--cri-socket`, or stop the other runtime.",
        signs: ["multiple cri endpoints | multiple cri sockets"],
    }
    CGROUP_DRIVER_MISMATCH "cgroup-driver-mismatch" {
        meaning: "The kubelet and the container runtime use different cgroup drivers, so pods fail or keep restarting.",
        check: "Compare `cgroupDriver` in /var/lib/kubelet/config.yaml with `SystemdCgroup` in `containerd config dump`.",
        fix(Disruptive): "Use systemd for both, then restart containerd and the kubelet.",
        signs: [
            "expected cgroupspath to be of format",
            "cgroup driver & is different from | does not match | mismatch",
            "cgroup-parent for systemd cgroup should be a valid slice | did not receive slice as parent | cgroupfs manager received systemd slice",
            "detected cgroupfs as the docker cgroup driver",
        ],
    }
    SANDBOX_IMAGE_UNAVAILABLE "sandbox-image-unavailable" {
        meaning: "The node lacks the pause image that containerd is set to use, so no pod can start.",
        check: "Compare the sandbox image in `containerd config dump` with `ctr -n k8s.io images ls -q`.",
        fix(Disruptive): "Set the sandbox image to the one that kubeadm names, or import it, and restart containerd.",
        signs: [
            "failed to get sandbox image",
            "sandbox & /pause & failed to pull | failed pulling | pull access denied | error pulling | initializing source",
            "sandbox image & inconsistent with that used by kubeadm",
            "/pause & errimagepull | imagepullbackoff | failed pulling image | unable to pull sandbox image",
        ],
    }
    IMAGES_WRONG_NAMESPACE "images-wrong-namespace" {
        meaning: "The images were imported outside containerd's k8s.io namespace, where the kubelet cannot see them.",
        check: "`ctr images ls -q` lists them, and `ctr -n k8s.io images ls -q` does not.",
        fix(Safe): "Import them with `ctr -n k8s.io images import`.",
        signs: ["errimageneverpull | is not present with pull policy of never"],
    }
    IMAGE_MISSING "image-missing" {
        meaning: "An image of the control plane is not on the node.",
        check: "Compare `image` in /etc/kubernetes/manifests with `ctr -n k8s.io images ls -q`.",
        fix(Safe): "Import or pull it; `kubewright apply` does so.",
    }
    REGISTRY_UNREACHABLE "registry-unreachable" {
        meaning: "An image is not on the node, and its registry cannot be reached.",
        check: "See whether `ctr -n k8s.io images ls -q` lists the image, and whether containerd needs a proxy.",
        fix(Safe): "Add the image to the bundle, or set `kubernetes.imageRepository` or `registries` to a mirror.",
        signs: [
            "pull | resolve reference | /v2/ & timeout | timed out | no such host | connection refused | no route to host | unreachable | : eof | connection reset | server misbehaving | name resolution | request canceled | deadline exceeded & image | registry | /v2/ & !.sock",
        ],
    }
    REGISTRY_PLAIN_HTTP "registry-plain-http" {
        meaning: "The registry speaks plain HTTP, and the runtime tried HTTPS.",
        check: "The entry in /etc/containerd/certs.d must match the registry's host and port exactly.",
        fix(Trust): "Give the registry TLS, or mark it as plain HTTP under `registries`.",
        signs: ["server gave http response to https client", "/v2/ | pull & first record does not look like a tls handshake | oversized record received"],
    }
    REGISTRY_CA_UNTRUSTED "registry-ca-untrusted" {
        meaning: "The node does not trust the certificate of the registry, or of a proxy in front of it.",
        check: "The x509 error names a registry and not the API server.",
        fix(Trust): "Verify the CA's fingerprint and name its file under `registries`.",
        signs: [
            "x509: & unknown authority | not trusted & pull | /v2/ | resolve reference | registry | error response from daemon",
            "x509: & pull | /v2/ & legacy common name | any ip sans | is valid for | not valid for any",
        ],
    }
    COREDNS_IMAGE_PATH "coredns-image-path" {
        meaning: "The mirror keeps CoreDNS under another path than kubeadm asks for: `coredns` or `coredns/coredns`.",
        check: "Only the CoreDNS image fails, and the registry answers that it has no such image.",
        fix(Safe): "Tag the image under both paths, or patch `dns.imageRepository`.",
        signs: ["/coredns & pull | manifest | resolve reference & not found | access denied | does not exist | manifest unknown | is denied | unauthorized | insufficient_scope | forbidden & !sandbox"],
    }
}
