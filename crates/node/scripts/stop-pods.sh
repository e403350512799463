#!/bin/sh
# stop_unit UNIT: it need not be installed.
stop_unit() { [ "$(systemctl show --value -p LoadState "$1")" = not-found ] || systemctl stop "$1"; }

# running_tasks NAMESPACE
running_tasks() { timeout 10 ctr --connect-timeout=3s -n "$1" tasks list 2>/dev/null | awk 'NR > 1 && $3 != "STOPPED" { print $1 }'; }

# Containers outlive the kubelet and containerd. Asked to end, etcd first hands its leadership to another member.
stop_pods() {
    stop_unit kubelet
    for signal in SIGTERM SIGKILL; do
        for task in $(running_tasks k8s.io); do
            timeout 10 ctr -n k8s.io tasks kill --signal "$signal" "$task" >/dev/null 2>&1 || true
        done
        for _ in $(seq 10); do
            [ -n "$(running_tasks k8s.io)" ] || return 0
            sleep 1
        done
    done
    echo "error: some containers did not stop" >&2
    return 1
}
