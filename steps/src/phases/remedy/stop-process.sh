#!/bin/sh
# PID NAME. The pid was seen a while ago, and may have passed to another program since.
is_it() { [ "$(cat "/proc/$1/comm" 2>/dev/null)" = "$2" ] && ! grep -qs '^State:.Z' "/proc/$1/status"; }
if ! is_it "$1" "$2"; then
    echo "pid $1 is no longer $2"
    exit 0
fi
if systemctl --quiet is-active -- "$2.service" && grep -qs "/$2.service\$" "/proc/$1/cgroup"; then
    echo "error: pid $1 now belongs to the running $2 service" >&2
    exit 1
fi
for signal in TERM KILL; do
    kill -s "$signal" "$1" 2>/dev/null || true
    for _ in $(seq 50); do
        is_it "$1" "$2" || exit 0
        sleep 0.1
    done
done
echo "error: pid $1 did not end" >&2
exit 1
