#!/bin/sh
# Managed by kubewright. What kubewright-renew and kubewright-snapshot share.
set -eu
umask 077
export LC_ALL=C
unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
install -d -m 700 /run/kubewright

fail() {
    echo "error: $*" >&2
    exit 1
}

# SECONDS COMMAND... Tries until it succeeds. What its last try printed is in $said.
within() {
    deadline=$(($(date +%s) + $1))
    shift
    until said=$("$@" 2>&1); do
        said=$(echo "$said" | grep -v '^{' | tr '\n' ' ')
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 2
    done
}

# POD NAME
flag() { sed -n "s/^ *- --$2=//p" "/etc/kubernetes/manifests/$1.yaml" | tail -n 1; }

# NAME. Of a program that listens on the node's own network, which a workload of the same name does not.
pid_of() { ss -Hltnp | sed -n "s/.*(\"$1\",pid=\([0-9]*\).*/\1/p" | head -n 1; }

# Borrowed from the running member's image. It keeps this working folder, and so can write to it.
etcdctl() {
    member=$(ss -Hltnp 'src 127.0.0.1:2379' | sed -n 's/.*"etcd",pid=\([0-9]*\).*/\1/p')
    [ -n "$member" ] || { echo "etcd is not running" >&2 && return 1; }
    keys=/etc/kubernetes/pki/etcd
    nsenter --target "$member" --mount --wd=. /usr/local/bin/etcdctl --endpoints=https://127.0.0.1:2379 \
        --cacert="$keys/ca.crt" --cert="$keys/healthcheck-client.crt" --key="$keys/healthcheck-client.key" "$@"
}

kubectl() { command kubectl --kubeconfig=/etc/kubernetes/admin.conf --cache-dir=/run/kubewright/kubectl-cache "$@"; }

# KIND. The head of a document for the kubeadm that is installed.
kubeadm_document() {
    case $(kubeadm version -o short) in v1.30.*) format=v1beta3 ;; *) format=v1beta4 ;; esac
    printf '%s\n' --- "apiVersion: kubeadm.k8s.io/$format" "kind: $1"
}

# Tells kubeadm which node this is, so that it needs no default route.
kubeadm_node() {
    kubeadm_document InitConfiguration
    echo "localAPIEndpoint: { advertiseAddress: $(flag kube-apiserver advertise-address), bindPort: $(flag kube-apiserver secure-port) }"
    echo "nodeRegistration: { name: '$(flag etcd name)', criSocket: 'unix:///run/containerd/containerd.sock' }"
}

# Whether the run of kubewright that holds the lock has started this script itself, as a remedy.
is_asked_for() { [ -e "/run/kubewright/asked/${0##*/}" ]; }
