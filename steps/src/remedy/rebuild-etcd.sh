#!/bin/sh
# BACKUPS. Runs as a job, and puts the manifest back however it ends: a forgotten
# --force-new-cluster would throw the other members out again at every start.
manifest=/etc/kubernetes/manifests/etcd.yaml
data=$(sed -n 's/^ *- --data-dir=//p' "$manifest")
health=$(sed -n 's|^ *- --listen-metrics-urls=http://\([0-9.]*\):\([0-9]*\).*|\1/\2|p' "$manifest")
if [ ! -d "$data/member" ] || [ -z "$health" ]; then
    echo "error: $manifest is not as kubeadm writes it, so nothing was changed" >&2
    exit 1
fi
backup=$1/$(date -u +%Y%m%dT%H%M%SZ)
install -d -m 700 "$1" "$backup"
mkdir -p "$backup${manifest%/*}"
cp -p "$manifest" "$backup$manifest"

etcd_pid() { ss -Hltnp 'src 127.0.0.1:2379' | sed -n 's/.*"etcd",pid=\([0-9]*\).*/\1/p'; }
is_forced() { grep -qs -e --force-new-cluster "/proc/$(etcd_pid)/cmdline"; }
is_healthy() {
    # shellcheck disable=SC2016
    timeout 3 bash -c 'exec 3<>"/dev/tcp/$0" && printf "GET /health HTTP/1.0\r\n\r\n" >&3 && cat <&3' "$health" 2>/dev/null |
        grep -q '"health":"true"'
}
has_stopped() { [ ! -e "/proc/${old:-none}" ] && [ -z "$(etcd_pid)" ]; }
runs_forced() { is_forced && is_healthy; }
runs_plainly() { is_healthy && ! is_forced; }
await() {
    echo "waiting for etcd $2"
    deadline=$(($(date +%s) + 180))
    until "$1"; do
        if [ "$(date +%s)" -gt "$deadline" ]; then
            echo "error: waited in vain for etcd $2" >&2
            exit 1
        fi
        sleep 1
    done
}
# The kubelet skips files whose names start with a dot.
install_manifest() { (umask 077 && cat >"${manifest%/*}/.etcd") && mv "${manifest%/*}/.etcd" "$manifest"; }
put_back() { install_manifest <"$backup$manifest"; }

old=$(etcd_pid)
trap put_back EXIT
trap 'exit 1' TERM
rm "$manifest"
await has_stopped "to stop"
mkdir -p "$backup$data"
cp -ax "$data/." "$backup$data"
sync -f "$backup"
echo "etcd's data was copied to $backup"

sed 's/^\( *- \)--data-dir=.*/&\n\1--force-new-cluster/' "$backup$manifest" | install_manifest
await runs_forced "to run alone"
put_back
trap - EXIT
await runs_plainly "to start as usual"
# The API server has been crashing, and the kubelet would wait minutes before its next try.
systemctl restart kubelet
