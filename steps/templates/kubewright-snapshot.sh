#!/bin/sh
# Managed by kubewright. Writes a backup that `kubewright restore` takes, and then deletes the oldest.
# Usage: kubewright-snapshot CLUSTER NODE KEEP
# shellcheck source=steps/templates/kubewright-timers.sh
. /usr/local/lib/kubewright/timers.sh
cluster=$1 node=$2 keep=$3
folder=/var/lib/kubewright/snapshots

is_left_alone() { is_asked_for || flock -n /run/kubewright/lock true; }

# A run restarts etcd and changes keys. One that goes on for hours is no reason to have no backup.
is_left_alone || echo "waiting for kubewright, or for a renewal, to end"
within 3600 is_left_alone || true

install -d -m 700 $folder
exec 8<$folder
flock 8
work=$folder/.partial
trap 'cd / && rm -rf $work' EXIT
trap 'exit 1' TERM
rm -rf $work
mkdir $work
cd $work

# A member that has lost touch with the others would hand out stale data.
within 120 etcdctl get health || fail "etcd has no quorum on $node, so a snapshot could be out of date: $said"

# The snapshot and its archive are both there for a while. The kubelet evicts pods below 15% free.
size=$(etcdctl endpoint status --write-out=fields | awk '$1 == "\"DBSize\"" { print $3 }')
lack=$(df -Pk . | awk -v size="${size:?}" 'NR == 2 {
    spare = $2 * 0.15; if (spare > 10485760) spare = 10485760
    needed = 2 * size / 1024 + spare
    if ($4 < needed) printf "%d MB are free, and it needs %d MB", $4 / 1024, needed / 1024 + 1 }')
[ -z "$lack" ] || fail "there is no room for a snapshot in $folder: $lack"

encryption=$(flag kube-apiserver encryption-provider-config)
paths=$({ files_of_the_control_plane && echo "$encryption"; } | grep . | sort -u)
echo "$paths" | while read -r path; do
    mkdir -p "files${path%/*}"
    cp -L "$path" "files$path"
done
within 0 etcdctl --command-timeout=30m snapshot save etcd.db || fail "etcd gave no snapshot: $said"
# A key that is newer than its copy may have encrypted a Secret.
echo "$paths" | while read -r path; do
    [ "$(sha256sum <"$path")" = "$(sha256sum <"files$path")" ] || fail "$path changed while the snapshot was taken"
done
[ "$(head -c -32 etcd.db | sha256sum | cut -c 1-64)" = "$(tail -c 32 etcd.db | od -An -v -tx1 | tr -d ' \n')" ] ||
    fail "the etcd snapshot does not match its own checksum"

# The pods as they run, and as kubeadm would write them: the difference was set by hand, and is restored too.
mkdir -p pods/running pods/kubeadm
cp /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/manifests/kube-*.yaml pods/running
render() { KUBEADM_INIT_DRYRUN_DIR=$work/pods/kubeadm kubeadm init phase "$@" --dry-run --config pods/config >/dev/null; }
{ kubectl --request-timeout=10s -n kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}' &&
    echo && kubeadm_node; } >pods/config && render control-plane all && render etcd local ||
    echo "warning: flags that were set by hand are not in this snapshot"

quoted() { printf '"%s"' "$(printf %s "$1" | sed 's/[\\"]/\\&/g')"; }
members=$(etcdctl member list)
registered=$(etcdctl get /registry/minions/ --prefix --keys-only)
nodes=$(printf '%s\n' "$members" "$registered" | awk -F ', ' '
    NF > 1 { split($4, url, "[/:]"); seen[$3] = 1
        if ($3 != "") printf "{\"name\":\"%s\",\"address\":\"%s\",\"controlPlane\":true}\n", $3, url[4] }
    sub("^/registry/minions/", "") && !seen[$0] { printf "{\"name\":\"%s\",\"controlPlane\":false}\n", $0 }' | paste -s -d ,)
version=$(sed -n 's|^ *image: .*/kube-apiserver:v\([0-9]*\.[0-9]*\.[0-9]*\).*|\1|p' pods/running/kube-apiserver.yaml)
[ -n "$version" ] || fail "the API server's image names no version"
checksums=$(find files etcd.db -type f | while read -r name; do
    printf '%s:"%s"\n' "$(quoted "$name")" "$(sha256sum <"$name" | cut -c 1-64)"
done | paste -s -d ,)
while now=$(date -u +%Y-%m-%dT%H:%M:%SZ) && name=$cluster-$(echo "$now" | tr -d :-)-$node-snapshot.tar.gz &&
    [ -e "$folder/$name" ]; do sleep 1; done
{
    printf '{"created":"%s","kubernetes":"%s","nodes":[%s],"files":{%s},' "$now" "$version" "$nodes" "$checksums"
    [ -z "$encryption" ] || printf '"encryptionConfig":%s,' "$(quoted "$encryption")"
    tail -c +2 /etc/kubewright/snapshot.json
} >manifest.json

# It gets its name only once it has been read back whole.
find manifest.json files pods etcd.db -type f | nice tar -c -I 'gzip -1' -f archive -T -
sync archive
nice tar -d -z -f archive || fail "the archive does not read back as it was written"
mv archive "$folder/$name"
sync $folder
echo "wrote $folder/$name"

# Newest first. A damaged one does not count, so that no good one goes for its sake.
good=1
printf '%s\n' "$folder/$cluster"-????????T??????Z-"$node"-snapshot.tar.gz | sort -r | while read -r old; do
    if [ "$old" = "$folder/$name" ]; then
        continue
    elif [ "$good" -ge "$keep" ]; then
        rm -v "$old"
    elif nice gzip -t "$old"; then
        good=$((good + 1))
    fi
done
