#!/bin/sh
# ROOT
config=/var/lib/kubelet/config.yaml
[ -s "$1$config" ] || exit 0
echo "path: $config"
settings=$(kubelet_settings "$1")
echo "$settings"
case $settings in
*resolvConf:*) resolver=$(echo "$settings" | sed -n 's/^resolvConf: //p') ;;
*) resolver=/etc/resolv.conf ;;
esac
[ -n "$resolver" ] || exit 0
if [ -e "$1$resolver" ]; then
    awk -v file="$resolver" '$1 == "nameserver" { print "nameserver", $2, "in", file }' "$1$resolver"
else
    echo "missing $resolver"
fi
