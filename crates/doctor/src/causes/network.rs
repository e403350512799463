//! Addresses, routes, the pod network and cluster DNS.

causes! {
    NO_CLUSTER_ADDRESS "no-cluster-address" {
        meaning: "The node has no IPv4 address that the rest of the cluster could use.",
        check: "Run `ip -4 address`. IPv6 and loopback addresses will not do.",
        fix(Safe): "Set `clusterAddress` or `interface` for the node.",
    }
    INTERFACE_NOT_FOUND "interface-not-found" {
        meaning: "The file names an interface that the node does not have.",
        check: "Run `ip link`.",
        fix(Safe): "Correct the node's `interface`, or leave it out.",
    }
    NO_DEFAULT_ROUTE "no-default-route" {
        meaning: "The node has no default route, so Kubernetes cannot guess its address or reach Services.",
        check: "`ip route show default` prints nothing.",
        fix(Disruptive): "Name the node's address and add a route for the service range; `kubewright apply` does both.",
        signs: [
            "unable to select an ip from default routes | no default routes found | unable to find default route | failed to get default interface",
            "dial tcp 10.96.0.1:443 & network is unreachable",
            "cannot use 0.0.0.0 as the bind address | unable to find suitable network address",
        ],
    }
    NO_NAMESERVER "no-nameserver" {
        meaning: "The node has no nameserver, so pods will resolve only names inside the cluster.",
        check: "Read /etc/resolv.conf.",
        fix(Safe): "If the site has a nameserver, set it on the nodes.",
        signs: ["plugin/forward: no nameservers found"],
    }
    ROUTED_ACROSS_SUBNETS "routed-across-subnets" {
        meaning: "The `routed` pod network needs all nodes on one subnet.",
        check: "Compare `ip -4 address` across the nodes.",
        fix(Safe): "Set `network.cni: flannel`, or give the nodes a `clusterAddress` on one subnet.",
        signs: ["nexthop has invalid gateway"],
    }
    CIDR_OVERLAP "cidr-overlap" {
        meaning: "The pod or service range overlaps a network that the nodes use.",
        check: "Compare the two ranges with `ip route`.",
        fix(Safe): "Before the cluster is built, set `network.podSubnet` or `network.serviceSubnet` to an unused range.",
        signs: ["cidr | subnet | network | pool & overlaps | overlap with | overlapping"],
    }
    API_PORT_FIREWALLED "api-port-firewalled" {
        meaning: "A firewall blocks a port that the cluster needs between its nodes.",
        check: "The port answers on the node itself, and not from another node that can reach its SSH port.",
        fix(Trust): "Open 6443, the VIP's port, 2379, 2380 and 10250 to the other nodes.",
        signs: [
            "cluster-info | cluster info & i/o timeout | no route to host | timed out | client.timeout | deadline exceeded | will try again: [get | request canceled & !x509 & !refused & !forbidden & !proxyconnect",
            "dial tcp & :6443 | :10250 & i/o timeout | connection timed out",
            "ufw block | _reject: | _drop: & dpt=6443 | dpt=16443 | dpt=10250 | dpt=2379 | dpt=2380",
            "error dialing backend & no route to host | i/o timeout",
            "cluster-info?timeout & connect: no route to host | i/o timeout",
        ],
    }
    ENDPOINT_UNREACHABLE "endpoint-unreachable" {
        meaning: "The node cannot connect to the load balancer named in `endpoint`.",
        check: "See whether its name resolves on the node, and whether it forwards the port to the control planes.",
        fix(Safe): "Fix the load balancer or its DNS name.",
    }
    PROXY_INTERCEPTS_CLUSTER_TRAFFIC "proxy-intercepts-cluster-traffic" {
        meaning: "Traffic inside the cluster is being sent to an HTTP proxy.",
        check: "Look for https_proxy in the environment of kubeadm, the kubelet and containerd.",
        fix(Safe): "Add the VIP, the nodes and both ranges to NO_PROXY.",
        signs: [
            "[warning httpproxy | uses proxy http",
            "proxyconnect tcp & !/v2/",
            ":6443 & timeout=10s: forbidden | proxy authentication required | : bad gateway | cannotconnect",
            ":6443 | :10250 | :16443 | :8443 & : forbidden | : service unavailable | : gateway timeout | : tunnel connection failed | : method not allowed & !is forbidden & !user system:",
            "unable to connect to the server: forbidden | unable to connect to the server: service unavailable | from proxy after connect",
        ],
    }
    MTU_MISMATCH "mtu-mismatch" {
        meaning: "The nodes or their pods disagree on packet size, so small requests work and large ones hang.",
        check: "Compare the MTU in `ip link` across the nodes, and with that of the pod bridge.",
        fix(Disruptive): "Use one MTU on all nodes, and no larger one for pods.",
        signs: ["mtu & message too long | frag needed | need to frag | fragmentation needed | mismatch | packet too big"],
    }
    COREDNS_FORWARD_LOOP "coredns-forward-loop" {
        meaning: "CoreDNS forwards queries to itself, through a loopback nameserver.",
        check: "The file named by the kubelet's `resolvConf` has a 127.x address.",
        fix(Safe): "Point `resolvConf` at a file with real nameservers, then restart the kubelet and CoreDNS.",
        signs: ["plugin/loop & detected | more than twice", "forwarding loop detected"],
    }
    POD_CIDR_NOT_ASSIGNED "pod-cidr-not-assigned" {
        meaning: "The node has been given no range of pod addresses.",
        check: "kube-controller-manager needs `--allocate-node-cidrs`, and a pod range with room left.",
        fix(Disruptive): "Set a large enough `podSubnet` and make the controller manager's manifest again.",
        signs: ["pod cidr not assigned | cidrnotavailable | no remaining cidrs | podcidr not available | podcidr not set", "doesnt contain & podcidr"],
    }
    STALE_CNI_INTERFACE "stale-cni-interface" {
        meaning: "A bridge or tunnel from an earlier pod network is still on the node.",
        check: "The address of cni0 is outside the node's pod range.",
        fix(Disruptive): "Delete the link and any old file in /etc/cni/net.d, then make the node's pods again.",
        signs: [
            "already has an ip address",
            "failed to set bridge addr & !permission denied",
            "flannel.1 & incompatible | already exists | address already in use",
            "cni0 | cbr0 & different from | already exists but is not a bridge",
        ],
    }
    CNI_PLUGINS_MISSING "cni-plugins-missing" {
        meaning: "A CNI plugin that the pod network uses is not installed.",
        check: "It is in neither /opt/cni/bin nor /usr/lib/cni.",
        fix(Safe): "Install the kubernetes-cni package, or the network's own plugin.",
        signs: [
            "failed to find plugin & /opt/cni/bin",
            "/opt/cni/bin & no such file",
            "cni plugin & to be installed in",
        ],
    }
    CNI_BIN_DIR_MISMATCH "cni-bin-dir-mismatch" {
        meaning: "The runtime looks for CNI plugins in another directory than they were installed in.",
        check: "Compare `bin_dir` in `containerd config dump` with /opt/cni/bin.",
        fix(Disruptive): "Set `bin_dir` to /opt/cni/bin and restart the runtime.",
        signs: ["failed to find plugin & in path & ![/opt/cni/bin"],
    }
    CNI_NOT_CONFIGURED "cni-not-configured" {
        meaning: "The node has no pod network configuration, so it cannot become ready.",
        check: "/etc/cni/net.d is empty.",
        fix(Safe): "Install a pod network, or see why its pod does not run on this node.",
    }
    POD_ROUTE_MISSING "pod-route-missing" {
        meaning: "The node has no route to the pods of another node.",
        check: "Compare `ip route` with each Node's podCIDR.",
        fix(Safe): "Run `kubewright apply`.",
    }
    CALICO_WRONG_INTERFACE "calico-wrong-interface" {
        meaning: "Calico's nodes cannot peer, most often because it picked the wrong interface.",
        check: "Compare Calico's address for the node with its InternalIP. If they agree, try TCP port 179.",
        fix(Disruptive): "Set IP_AUTODETECTION_METHOD to `kubernetes-internal-ip`.",
        signs: [
            "bgp not established | bird is not ready",
            "calico | startup.go & already using the ipv4 address | unable to auto-detect an ipv4 address | couldnt autodetect an ipv4",
            "bird & unable to connect | connection refused & calico | birdv4",
            "bgp peering established = 0",
        ],
    }
}
