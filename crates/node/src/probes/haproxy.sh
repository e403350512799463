#!/bin/sh
config=/etc/haproxy/haproxy.cfg
command -v haproxy >/dev/null || exit 0
awk '$1 == "bind" { print $1, $2 } $1 == "server" { print $1, $3; print "named", $2, $3 }' "$config" 2>/dev/null
verdict=$(haproxy -c -f "$config" 2>&1) || printf '%s\n' "$verdict" | sed -n 's/^\[ALERT\]/error &/p'
