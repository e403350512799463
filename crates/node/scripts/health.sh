#!/bin/sh
# Functions that tell how a service or a static pod is.

# NAME. A workload may be called etcd too, but it has no file of /etc/kubernetes on the node's own network.
process_of() {
    if is_service "$1"; then
        systemctl show --value -p MainPID "$1" | grep -vx 0 || true
        return
    fi
    grep -lsx "$(printf %.15s "$1")" /proc/[0-9]*/comm | while read -r comm; do
        process=${comm%/comm}
        if [ "$(readlink "$process/ns/net")" = "$(readlink /proc/1/ns/net)" ] &&
            grep -qsa /etc/kubernetes/ "$process/cmdline"; then
            echo "${process#/proc/}"
        fi
    done | head -n 1
}

is_service() { [ "$1" = containerd ] || [ "$1" = kubelet ]; }

in_containerd() { timeout 10 ctr --connect-timeout 2s -n k8s.io "$@" 2>/dev/null; }

# containerd runs on without a CRI plugin whose settings are wrong.
has_cri() {
    plugins=$(in_containerd plugins list) &&
        echo "$plugins" | grep -qE 'grpc.* cri .* ok' && ! echo "$plugins" | grep -qE 'cri.* error'
}

# POD
runs_pod() {
    id=$(in_containerd containers list -q \
        "labels.\"io.kubernetes.pod.name\"~=^$1-,labels.\"io.cri-containerd.kind\"==container" | head -n 1)
    [ -n "$id" ] && in_containerd tasks list | grep -q "^$id .*RUNNING"
}

# URL
answers() {
    path=${1#*://*/}
    HTTPS_PROXY='' https_proxy='' HTTP_PROXY='' http_proxy='' kubectl --kubeconfig=/etc/kubernetes/admin.conf \
        --server="${1%"/$path"}" --insecure-skip-tls-verify --request-timeout=3s get --raw "/$path" >/dev/null 2>&1
}

# POD. One for each start of its container.
logs_of() { find /var/log/pods -path "/var/log/pods/kube-system_$1-*/$1/*.log" 2>/dev/null || true; }

# Picks the line of a log that says most of a failure.
most_telling() {
    log=$(cat)
    for pattern in 'command failed|^Error:|"level":"fatal"|^panic|level=fatal|Failed to start|failed to load plugin.*cri' \
        'kubewright-trial.*(rror|ailed)' '^E[0-9]{4} |level=error' .; do
        if echo "$log" | grep -E "$pattern" | tail -n 1 | cut -c 1-600 | grep .; then return; fi
    done
    echo nothing
}
