#!/bin/sh
# NOT THE REAL crictl. The kubewright lab's stand-in: it does what kubeadm 1.30 asks for, through ctr.
set -eu

k8s() { ctr --namespace k8s.io "$@"; }

# The first value of a key in containerd's configuration.
setting() { containerd config dump | sed -n "s/^ *$1 = \"\(..*\)\"/\1/p" | head -n 1; }

# The containers of the pod whose sandbox is $1, the sandbox included.
members() {
    uid=$(k8s containers info "$1" 2>/dev/null | sed -n 's/.*"io.kubernetes.pod.uid": "\([^"]*\)".*/\1/p' | head -n 1)
    [ -z "$uid" ] || k8s containers list --quiet "labels.\"io.kubernetes.pod.uid\"==$uid"
}

while :; do
    case ${1-} in
    -r | -i | -t | --runtime-endpoint | --image-endpoint | --timeout) shift 2 ;;
    -D* | --*=*) shift ;;
    *) break ;;
    esac
done

case ${1-} in
info)
    k8s plugins list | grep -Eq ' cri .* ok *$'
    case $* in
    *sandboxImage*) setting sandbox_image ;;
    *) echo '{}' ;;
    esac
    ;;
inspecti) k8s images list --quiet | grep -Fxq "$2" ;;
pull) k8s images pull --hosts-dir "$(setting config_path)" "$2" >/dev/null ;;
pods) k8s containers list --quiet 'labels."io.cri-containerd.kind"==sandbox' ;;
stopp)
    for id in $(members "$2"); do
        # containerd deletes a task once it has ended.
        k8s tasks kill --signal KILL "$id" 2>/dev/null || continue
        for _ in $(seq 50); do
            k8s tasks list --quiet | grep -Fxq "$id" || break
            sleep 0.2
        done
    done
    ;;
rmp)
    for id in $(members "$2"); do
        k8s containers delete "$id"
    done
    ;;
*)
    echo "crictl: this is the lab's stand-in, which does not do: $*" >&2
    exit 2
    ;;
esac
