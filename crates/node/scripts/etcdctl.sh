#!/bin/sh
# ARGUMENT... Borrows etcdctl from the running member's image.
pid=$(ss -Hltnp 'src 127.0.0.1:2379' | sed -n 's/.*"etcd",pid=\([0-9]*\).*/\1/p')
if [ -z "$pid" ]; then
    echo "etcd is not running" >&2
    exit 1
fi
pki=/etc/kubernetes/pki/etcd
nsenter --target "$pid" --mount /usr/local/bin/etcdctl --endpoints=https://127.0.0.1:2379 --command-timeout=4s \
    --cacert="$pki/ca.crt" --cert="$pki/healthcheck-client.crt" --key="$pki/healthcheck-client.key" "$@"
