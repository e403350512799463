#!/bin/sh
# NAME
if [ -d /run/systemd/system ]; then
    systemctl enable --quiet "$1"
    systemctl reset-failed "$1" 2>/dev/null || true
    exec systemctl restart "$1"
fi
# A daemon that kept this connection's output open would never let the command end.
log=$(mktemp)
status=0
setsid "/etc/init.d/$1" restart </dev/null >"$log" 2>&1 || status=$?
cat "$log"
rm "$log"
exit "$status"
