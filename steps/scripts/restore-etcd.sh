#!/bin/sh
# IMAGE SNAPSHOT NAME ADDRESS. Makes the data of a one-member etcd, with the tools in etcd's own image.
image=$1 snapshot=$2 name=$3 peer=https://$4:2380
root=$(mktemp -d -p /run/kubewright)
trap 'ctr -n k8s.io images unmount --rm "$root" >/dev/null; rmdir "$root"; rm -f "$snapshot"' EXIT
ctr -n k8s.io images mount --rw "$image" "$root" >/dev/null

# Older images lack etcdutl, and newer ones cannot restore with etcdctl.
tool=/usr/local/bin/etcdutl
[ -e "$root$tool" ] || tool=/usr/local/bin/etcdctl
install -d -m 700 /var/lib/etcd
rm -rf --one-file-system /var/lib/etcd/restored
mkdir "$root/data" "$root/snapshots"

# Raising the revision, and marking it compacted, makes every client that outlived the restore read everything afresh.
# shellcheck disable=SC2016
unshare --mount sh -ec 'mount --bind /var/lib/etcd "$0/data"; mount --bind "$1" "$0/snapshots"; shift; chroot "$0" "$@"' \
    "$root" "${snapshot%/*}" "$tool" snapshot restore "/snapshots/${snapshot##*/}" --data-dir /data/restored \
    --name "$name" --initial-advertise-peer-urls "$peer" --initial-cluster "$name=$peer" \
    --initial-cluster-token "restored-$(date +%s)" --bump-revision 1000000000 --mark-compacted
mv -T /var/lib/etcd/restored/member /var/lib/etcd/member
rmdir /var/lib/etcd/restored
sync /var/lib/etcd
