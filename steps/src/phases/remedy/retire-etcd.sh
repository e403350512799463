#!/bin/sh
# Keeps this node's etcd from ever starting again with its old members.
manifest=/etc/kubernetes/manifests/etcd.yaml
if [ -e "$manifest" ]; then
    backup=$(dated_backup)
    mv "$manifest" "$backup/"
    echo "$manifest was moved to $backup"
fi
for _ in $(seq 120); do
    [ -n "$(ss -Hltn 'sport = :2380')" ] || exit 0
    sleep 1
done
echo "error: etcd did not stop" >&2
exit 1
