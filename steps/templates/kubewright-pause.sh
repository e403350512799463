#!/bin/sh
# Managed by kubewright. Keeps a copy of the pause image, and imports it again if it goes: no pod starts without
# it, the kubelet may delete it when the disk fills, and an air-gapped node cannot pull it.
# Usage: kubewright-pause check|save|restore IMAGE
set -eu
copy=/var/lib/kubewright/pause.tar
images() { ctr --connect-timeout=3s --namespace k8s.io images "$@"; }
digest() { images list "name==$1" | awk 'NR == 2 { print $1, $3 }'; }
# VERB ARGUMENT... An index lists platforms that the node has no layers of.
transfer() {
    verb=$1
    shift
    if ! ctr --version | grep -qE ' v?1\.'; then set -- --local "$@"; fi
    images "$verb" --platform "linux/$(uname -m)" "$@"
}

case $1 in
check) [ -s "$copy" ] && [ "$(digest "$2")" = "$(cat "$copy.digest")" ] ;;
save)
    transfer export "$copy.part" "$2"
    sync "$copy.part"
    mv "$copy.part" "$copy"
    digest "$2" >"$copy.digest"
    ;;
restore)
    systemctl --quiet is-active containerd || exit 0
    [ -z "$(images list --quiet "name==$2")" ] || exit 0
    echo "<4>$2 has gone, and is imported again"
    transfer import "$copy"
    images label "$2" io.cri-containerd.pinned=pinned
    ;;
esac
