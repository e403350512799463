#!/bin/sh
# ROLE PID... Each was seen a while ago, and may have passed to another program since.
role=$1
shift
strays=$(stray_pids "$role" "$(manager "$role")" | grep -Fx "$(printf '%s\n' "$@")") || exit 0
left() {
    for pid in $strays; do
        if is_daemon "$role" "$pid"; then echo "$pid"; fi
    done
}
for signal in TERM KILL; do
    for pid in $(left); do kill -s "$signal" "$pid" 2>/dev/null || true; done
    for _ in $(seq 20); do
        [ -n "$(left)" ] || exit 0
        sleep 0.5
    done
done
fail "salt-$role did not end: $(left)"
