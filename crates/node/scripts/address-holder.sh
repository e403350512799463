#!/bin/sh
# ADDRESS. Any datagram makes the kernel ask who has the address, and firewalls do not filter ARP.
own=$(ip -o address show to "$1" | awk '{ print $2; exit }')
if [ -n "$own" ]; then
    cat "/sys/class/net/$own/address"
    exit 0
fi
# Forget an earlier answer, which may come from a machine that has since let the address go.
ip neigh flush to "$1"
for _ in 1 2 3 4 5 6; do
    # shellcheck disable=SC2016
    bash -c 'echo >"/dev/udp/$0/9"' "$1" 2>/dev/null || true
    sleep 0.2
    holder=$(ip neigh show to "$1" | awk '$4 == "lladdr" { print $5; exit }')
    if [ -n "$holder" ]; then
        echo "$holder"
        break
    fi
done
