#!/bin/sh
# The proxy's URL can hold a password, and is left out.
pid=$(systemctl show -p MainPID kubelet 2>/dev/null | cut -d = -f 2)
[ "${pid:-0}" -gt 0 ] || exit 0
tr '\0' '\n' <"/proc/$pid/environ" | sed -n -e 's/^https_proxy=..*/proxy/Ip' -e 's/^no_proxy=/except /Ip'
