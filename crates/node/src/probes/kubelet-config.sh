#!/bin/sh
config=/var/lib/kubelet/config.yaml
[ -s "$config" ] || exit 0
echo "path: $config"
grep -E '^(cgroupDriver|failSwapOn|resolvConf):' "$config"
resolver=$(sed -n 's/^resolvConf: *//p' "$config" | tr -d '"')
grep -q '^resolvConf:' "$config" || resolver=/etc/resolv.conf
[ -n "$resolver" ] || exit 0
if [ -e "$resolver" ]; then
    awk -v file="$resolver" '$1 == "nameserver" { print "nameserver", $2, "in", file }' "$resolver"
else
    echo "missing $resolver"
fi
