#!/bin/sh
# CONFIG
[ -f "$1" ] || exit 0
tr -d "\"'" <"$1" | awk '$1 ~ /^(interface|virtual_router_id|script|vrrp_mcast_group4)$/ { print $1, $2 }
    $1 ~ /^unicast_peer/ { print "adverts unicast" }'
# Only 8 characters count. Three digits tell two passwords apart and give neither away.
password=$(awk '$1 == "auth_pass" { print substr($2, 1, 8); exit }' "$1")
echo "password $(printf %s "$password" | sha256sum | cut -c 1-3)"

systemctl --quiet is-active keepalived 2>/dev/null || exit 0
this_run() {
    journalctl --quiet --no-pager --output=cat "_SYSTEMD_INVOCATION_ID=$(systemctl show --value -p InvocationID keepalived)" "$@"
}
this_run --lines=500 | grep -E 'now returning|VRRP_Script.*succeeded' | tail -n 1 | sed 's/^/check /'
this_run --since=-5s | tail -n 10 | sed 's/^/said /'
