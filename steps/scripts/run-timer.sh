#!/bin/sh
# NAME. Runs a timer's service now, under the lock that this run holds.
asked=/run/kubewright/asked/$1
mkdir -p "${asked%/*}"
trap 'rm -f "$asked"' EXIT
trap 'exit 1' TERM
: >"$asked"
since=$(date +%s)
if ! systemctl start "$1.service" 2>/dev/null; then
    journalctl --quiet --no-pager --output=cat --identifier="$1" --since="@$since" | tail -n 8
    exit 1
fi
