#!/bin/sh
# IMAGE SNAPSHOT NAME ADDRESS rehearse|restore. Makes the data of a one-member etcd, with the tools in etcd's image.
image=$1 snapshot=$2 name=$3 peer=https://$4:2380 purpose=$5
data=/var/lib/etcd/restored
trap 'rm -rf --one-file-system "$snapshot" "$data"' EXIT
[ -d /var/lib/etcd ] || install -d -m 700 /var/lib/etcd
rm -rf --one-file-system "$data"

# A container, since `ctr images mount` fails in containerd 2.2.0 and 2.2.1.
in_image() {
    ctr -n k8s.io tasks delete --force kubewright-restore >/dev/null 2>&1 || true
    ctr -n k8s.io containers delete kubewright-restore 2>/dev/null || true
    ctr -n k8s.io run --rm --net-host --mount type=bind,src=/var/lib/etcd/,dst=/var/lib/etcd,options=rbind:rw \
        --mount "type=bind,src=${snapshot%/*},dst=${snapshot%/*},options=rbind:ro" "$image" kubewright-restore "$@"
} </dev/null

# etcdctl can restore only up to 3.5, and some images of 3.6 lack etcdutl.
if in_image /usr/local/bin/etcdutl version >/dev/null 2>&1; then
    set -- in_image /usr/local/bin/etcdutl
elif command -v etcdutl >/dev/null; then
    set -- etcdutl
elif in_image /usr/local/bin/etcdctl snapshot restore --help | grep -q -- --bump-revision; then
    set -- in_image /usr/local/bin/etcdctl
else
    echo "error: $image has no tool that can restore a snapshot; put etcd's own etcdutl in /usr/local/bin" >&2
    exit 1
fi

# Raising the revision, and marking it compacted, makes every client that outlived the restore read everything afresh.
"$@" snapshot restore "$snapshot" --data-dir "$data" --name "$name" --initial-advertise-peer-urls "$peer" \
    --initial-cluster "$name=$peer" --initial-cluster-token "restored-$(date +%s)" \
    --bump-revision 1000000000 --mark-compacted
[ -s "$data/member/snap/db" ]
if [ "$purpose" = restore ]; then
    mv -T "$data/member" /var/lib/etcd/member
    sync /var/lib/etcd
fi
