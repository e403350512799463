#!/bin/sh
# PATH, in etcd's data folder: the only place that its container can write to. Prints a snapshot.
rm -f "$1" "$1.part"
trap 'rm -f "$1" "$1.part"' EXIT HUP PIPE TERM
if ! said=$(etcdctl --command-timeout=30m snapshot save "$1" 2>&1); then
    echo "$said" | grep -v '^{' >&2
    exit 1
fi
# With no name, it goes when this command does, however that ends.
exec <"$1"
rm "$1"
cat
