#!/bin/sh
# etcd is run here, and not by the kubelet: that waits on a hanging API server before it starts
# anything, and a --force-new-cluster left in the manifest would throw the other members out at every start.
manifest=/etc/kubernetes/manifests/etcd.yaml
pki=/etc/kubernetes/pki/etcd
image=$(sed -n 's/^ *image: *//p' "$manifest")
data=$(sed -n 's/^ *- --data-dir=//p' "$manifest")
health=$(sed -n 's|^ *- --listen-metrics-urls=http://\([0-9.]*\):\([0-9]*\).*|\1/\2|p' "$manifest")
if [ ! -d "$data/member" ] || [ -z "$health" ]; then
    echo "error: $manifest is not as kubeadm writes it, so nothing was changed" >&2
    exit 1
fi
set --
while read -r flag; do set -- "$@" "$flag"; done <<END
$(sed -n 's/^ *- --/--/p' "$manifest")
END

ctr() { command ctr --namespace k8s.io "$@"; }
# NAME SIGNAL
signal() {
    pod='labels."io.kubernetes.pod.namespace"==kube-system'
    for id in $(ctr containers ls --quiet "$pod,labels.\"io.kubernetes.container.name\"==$1"); do
        ctr tasks kill --signal "$2" "$id" 2>/dev/null || true
    done
}
has_stopped() { [ -z "$(ss -Hltn 'sport = :2379')" ] && flock -n "$data/member/snap/db" true; }
is_healthy() {
    # shellcheck disable=SC2016
    timeout 3 bash -c 'exec 3<>"/dev/tcp/$0" && printf "GET /health HTTP/1.0\r\n\r\n" >&3 && cat <&3' "$health" 2>/dev/null |
        grep -q '"health":"true"'
}
# CONDITION SECONDS
await() {
    deadline=$(($(date +%s) + $2))
    until "$1"; do
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 1
    done
}
finish() {
    if ctr tasks kill kubewright-etcd 2>/dev/null; then await has_stopped 30 || true; fi
    ctr tasks delete --force kubewright-etcd >/dev/null 2>&1 || true
    ctr containers delete kubewright-etcd 2>/dev/null || true
    systemctl start kubelet
}

trap finish EXIT
trap 'exit 1' TERM
systemctl stop kubelet
signal kube-apiserver KILL
signal etcd TERM
await has_stopped 20 || signal etcd KILL
await has_stopped 20 || { echo "error: etcd did not stop, so nothing was changed" >&2 && exit 1; }

backup=$(dated_backup)
mkdir -p "$backup$data"
cp -ax "$data/." "$backup$data"
sync -f "$backup"
echo "etcd's data was copied to $backup"

ctr containers delete kubewright-etcd 2>/dev/null || true
ctr run --net-host --mount "type=bind,src=$data,dst=$data,options=rbind:rw" \
    --mount "type=bind,src=$pki,dst=$pki,options=rbind:ro" \
    "$image" kubewright-etcd etcd "$@" --force-new-cluster >"$backup/etcd.log" 2>&1 &
if ! await is_healthy 180; then
    tail -n 5 "$backup/etcd.log"
    echo "error: etcd did not start alone; its log is $backup/etcd.log" >&2
    exit 1
fi
echo "etcd is now a cluster of one"
