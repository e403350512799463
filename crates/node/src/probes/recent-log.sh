#!/bin/sh
# unit|pod NAME
if [ "$1" = unit ]; then
    if command -v journalctl >/dev/null; then journalctl --quiet --no-pager --output=short-iso --lines=1000 --unit="$2"; fi
else
    for log in /var/log/pods/kube-system_"$2"*/*/*.log; do
        if [ -f "$log" ]; then tail -v -n 300 "$log"; fi
    done
fi | cut -c 1-4000
