#!/bin/sh
for name in ipv4/ip_forward ipv4/ip_nonlocal_bind bridge/bridge-nf-call-iptables; do
    if [ -e "/proc/sys/net/$name" ]; then echo "${name#*/}=$(cat "/proc/sys/net/$name")"; fi
done
